// LLVM's optimiser and code generator, set up for a site's private module. None of this depends on the user's
// optimisation level.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// Inlines eagerly, unrolls short loops and folds constant math, but vectorises nothing.
void simplify(Module& module);

// `passes` is a pipeline in the syntax of LLVM's `opt`.
void run_passes(Function& function, StringRef passes);
void run_passes(Module& module, StringRef passes);

// Position-independent, in AT&T syntax.
std::string assembly_of(Module& module);

}  // namespace ufunc::tool
