// What an optimised site may still hold that a GPU cannot do.
#pragma once

#include "reads/pointer_flow.hpp"
#include "refusal.hpp"

namespace ufunc::tool {

// Throws a refusal for the first, in the user's terms.
void refuse_obstacles(pointer_flow& flow);

// Makes an element that reaches one stop, for the CPU to finish it. Throws a refusal if no element can avoid
// that.
void stop_at_obstacles(Module& module, llvm::ArrayRef<Function*> entries);

}  // namespace ufunc::tool
