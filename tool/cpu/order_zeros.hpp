// C lets fmin and fmax give either of two zeros, and machines differ. This step makes -0 the smaller, as a
// GPU has it.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// It comes last, because the other steps know that LLVM's minimum and maximum may be regrouped.
void order_zeros(Module& module);

}  // namespace ufunc::tool::cpu
