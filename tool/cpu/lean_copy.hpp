// A scalar body that leaves where the real one would have an effect. Threads can run it side by side, and
// take turns only at the elements that leave.
#pragma once

#include "effects.hpp"

namespace ufunc::tool::cpu {

struct lean_copy {
  Function* entry = nullptr;  // null if every element would leave
  bool allocates = false;
};

// Copies the entry and all that it calls. The copies call the helpers of runtime/host/partial_block.cpp.
lean_copy make_lean_copy(Function& entry, effects& known);

}  // namespace ufunc::tool::cpu
