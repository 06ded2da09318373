// Plain IR for the SSE and AVX intrinsics, and the inline assembly, that Eigen and glm bring.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Each gives the value of the call, or null if it is not known.
Value* plain_x86_intrinsic(ir_builder& b, CallBase& call);
Value* plain_x86_assembly(ir_builder& b, CallBase& call, StringRef text);

}  // namespace ufunc::tool
