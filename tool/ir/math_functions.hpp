// The functions of <cmath>, as one table for both back ends.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// Where the CPU's code for `float` and `double` comes from.
enum class math_origin : std::uint8_t {
  exact,        // an instruction or the C library; every machine gives the same result
  own_exact,    // runtime/math, so that it runs in vectors
  own_rounded,  // runtime/math, since each library rounds in its own way
  c_library,    // whatever the C library gives
};

struct math_function {
  const char* name;  // of the double form, in C and in CUDA
  float cost;        // instructions of the float form on a GPU, or of one vector of it on a CPU
  math_origin origin = math_origin::exact;
  bool writes_memory = false;  // through its last arguments
};

// Before C's name, this makes that of the function in runtime/math. LLVM knows nothing of such a function, so
// it cannot work a call out with the build machine's C library, nor rewrite it.
inline constexpr llvm::StringLiteral own_math_prefix = "ufunc_math_";

inline bool is_own_math(const CallBase& call) { return callee_name(&call).starts_with(own_math_prefix); }

// For a call to any precision of a C function, or to LLVM's intrinsic for it. Else null.
const math_function* math_function_of(const CallBase& call);
const math_function* math_function_named(StringRef name);
const math_function* math_function_of(const Function& function);

// For the functions of <complex.h> that are a plain call in C++, and the compiler's own for complex
// arithmetic.
bool is_complex_function(StringRef name);

// They must then be the C library's, which set it, and be called in order.
bool reads_errno(const Module& module);

// Declares them free of side effects: they then leave errno unspecified.
void mark_math_pure(Module& module);

}  // namespace ufunc::tool
