// Keeps what a link has built beside its output, so that the next link need not build it again. An entry that
// is missing or damaged is not found, and a folder that cannot be written keeps nothing.
#pragma once

#include "../units/unit_format.hpp"

#include <filesystem>
#include <set>

namespace ufunc::tool {

// What the link adds for one unit.
struct linked_object {
  std::string code;  // empty if no site of the unit needs any
  std::vector<message> messages;
};

class link_cache {
 public:
  explicit link_cache(const std::string& output) : folder_(output + ".ufunc-cache") {}

  // `inputs` must hold all that the object depends on, but for ufuncc itself.
  linked_object find_or_build(StringRef inputs, llvm::function_ref<linked_object()> build);

  // Removes the entries that this link has not used.
  void prune() const;

 private:
  std::filesystem::path folder_;
  std::set<std::filesystem::path> used_;
};

}  // namespace ufunc::tool
