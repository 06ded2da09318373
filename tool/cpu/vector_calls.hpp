// A vector of more than 16 bytes is passed in other registers under AVX than under SSE. A block is built for
// an instruction set of its own, and its callees for the user's, so the two would disagree.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// Sends each such call through a function that takes the arguments and gives the result in memory. That one
// is built for the caller's own features, or else for the user's `features`. Callees get the same treatment,
// because the vectoriser may inline them into a block.
void pass_wide_vectors_in_memory(Module& module, StringRef features);

}  // namespace ufunc::tool::cpu
