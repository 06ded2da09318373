// The vector forms of calls: LLVM's own intrinsics, and our math functions.
#pragma once

#include "../ir/instruction_sets.hpp"

namespace ufunc::tool::cpu {

bool has_vector_intrinsic(const CallBase& call);

// Emits a call of our math on vectors, which may be wider than a register. `is_active` has a bit for each
// lane.
Value* emit_vector_math(ir_builder& b, const CallBase& call, const instruction_set& set,
                        std::vector<Value*> arguments, Value* is_active);

// Gives code to those calls, once all of a site's blocks are made. The path for ordinary arguments is
// inlined. If any lane would leave it, a function that has every path does the whole vector again. `features`
// are those of the user's command line.
void expand_vector_math(Module& module, StringRef features);

}  // namespace ufunc::tool::cpu
