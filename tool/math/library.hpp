// The code of runtime/math, as text for NVRTC and as IR for vectors.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// All of its headers as one text. Its functions are templates in ufunc::detail::math.
const std::string& math_library_source();

// Adds to the module an optimised function that does what a call of our math does for one element. The call
// may be one on vectors. The new function is internal, and calls nothing but LLVM's intrinsics.
Function* add_math_function(Module& module, const CallBase& call, bool has_fma);

// Works out the calls of our math that have only constant arguments. Returns whether there were any.
bool fold_own_math(Module& module);

}  // namespace ufunc::tool
