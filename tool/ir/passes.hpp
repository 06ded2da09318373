// LLVM's optimiser and code generator, set up for a site's private module. None of this depends on the user's
// optimisation level.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// Before anything asks LLVM for a target. It may be called again.
void initialise_target();

// With -mbranch-protection, an AArch64 program faults at a call through a pointer unless the callee starts
// with a mark, which is a no-op elsewhere. All that object_code_of and join_code take has it.
void allow_indirect_calls(Function& function);

// For code that makes no call that can throw.
void drop_handlers(Function& function);

// Inlines eagerly, unrolls short loops and folds constant math, but vectorises nothing.
void simplify(Module& module);
// Likewise, but it inlines nothing.
void simplify(Function& function);

// `passes` is a pipeline in the syntax of LLVM's `opt`.
void run_passes(Function& function, StringRef passes);
void run_passes(Module& module, StringRef passes);

// It is position-independent.
std::string object_code_of(Module& module);

}  // namespace ufunc::tool
