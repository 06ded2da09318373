// Gives `new`, `malloc` and arrays of variable length a small heap among the element's own locals. An element
// that needs more, that keeps some of it, or that frees the host's memory, is left to the CPU.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// After optimisation, which knows the standard functions and removes some allocations altogether.
void allocate_from_scratch_space(Module& module);

// Once the cold paths are gone, so that only the kernels that still allocate get the memory. Returns whether
// these do.
bool set_scratch_space_aside(llvm::ArrayRef<Function*> entries);

}  // namespace ufunc::tool
