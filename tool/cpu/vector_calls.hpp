// A vector of more than 16 bytes is passed in other registers under AVX than under SSE. A block is built for
// an instruction set of its own, and its callees for the user's, so the two would disagree.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// Sends each such call through a function that is built for the user's `features`, and that takes the
// arguments and gives the result in memory.
void pass_wide_vectors_in_memory(Function& entry, StringRef features);

}  // namespace ufunc::tool::cpu
