// Replaces by plain IR the SSE and AVX intrinsics, and the inline assembly, that Eigen and glm bring.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Those that it does not know are left for the printer to refuse.
void replace_x86_code(Module& module);

}  // namespace ufunc::tool
