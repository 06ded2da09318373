// Finds the loads that are so close to an earlier one that its check or its look-up serves them too.
#pragma once

#include "plan_accesses.hpp"

namespace ufunc::tool {

struct follower {
  const access* which;
  std::optional<std::int64_t> distance;  // from the leader's address, if it is constant
};

struct access_group {
  access* leader;
  std::vector<follower> followers = {};
  // Of the bytes that a checked group reads, from the leader's address.
  std::int64_t begin = 0;
  std::int64_t end = 0;
};

// For one function, before any of it is rewritten. Direct accesses are left out.
std::vector<access_group> group_accesses(llvm::MutableArrayRef<access> accesses);

}  // namespace ufunc::tool
