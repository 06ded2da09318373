// Finds what an optimised site still holds that a GPU cannot do, and says it in the user's terms.
#pragma once

#include "../pointers/pointer_flow.hpp"
#include "../stops/refusal.hpp"

namespace ufunc::tool {

struct found_obstacle {
  Instruction* at;
  refusal words;
  bool writes_capture = false;
};

// In the order of the functions, and of their instructions.
std::vector<found_obstacle> find_obstacles(pointer_flow& flow, llvm::ArrayRef<Function*> entries);

// Whether one of the entries has to pass the instruction before it can return.
bool is_unavoidable(const Instruction& instruction, llvm::ArrayRef<Function*> entries);

}  // namespace ufunc::tool
