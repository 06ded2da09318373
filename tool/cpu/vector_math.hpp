// The vector forms of calls: LLVM's own intrinsics, and math functions.
#pragma once

#include "instruction_sets.hpp"

namespace ufunc::tool::cpu {

bool has_vector_intrinsic(const CallBase& call);

// False too if the function would come from libmvec, and this machine's lacks it.
bool has_vector_math(const CallBase& call, const instruction_set& set);

// The arguments may be wider than a register. `is_active` has a bit for each lane.
Value* emit_vector_math(ir_builder& b, const CallBase& call, const instruction_set& set,
                        std::vector<Value*> arguments, Value* is_active);

}  // namespace ufunc::tool::cpu
