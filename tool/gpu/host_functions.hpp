// Replaces what only an x86-64 host has by plain IR.
#pragma once

#include "../ir.hpp"

namespace ufunc::tool {

// Gives bodies to the functions of c_library.ipp that the module calls. Returns whether there were any.
bool link_c_library(Module& module);

// The SSE and AVX intrinsics, and the inline assembly, that Eigen and glm bring. Others are left for the
// printer to refuse.
void replace_x86_code(Module& module);

}  // namespace ufunc::tool
