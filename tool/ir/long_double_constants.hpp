// LLVM leaves logl(2) alone, which <random> then computes at every draw. This step computes such calls.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// Returns whether anything changed.
bool fold_long_double_math(Module& module);

}  // namespace ufunc::tool
