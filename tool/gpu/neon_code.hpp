// Plain IR for the NEON intrinsics that Eigen and glm bring. Clang makes plain IR of many others itself.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

inline constexpr llvm::StringLiteral neon_prefix = "llvm.aarch64.neon.";

// The value of the call, or null if it is not known.
Value* plain_neon_intrinsic(ir_builder& b, CallBase& call);

}  // namespace ufunc::tool
