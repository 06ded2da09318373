// Vector math that is emitted in place, where a call to libmvec measurably loses.
#pragma once

#include "instruction_sets.hpp"

namespace ufunc::tool::cpu {

// For vectors of float. It is within 3 ULP and has C's special values, which cost no more than the others;
// libmvec goes through scalar code for a vector that holds a zero.
Value* emit_atan2(ir_builder& b, const instruction_set& set, Value* y, Value* x);

}  // namespace ufunc::tool::cpu
