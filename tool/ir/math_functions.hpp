// The functions of <cmath>, as one table for both back ends.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

struct math_function {
  const char* name;  // of the double form, in C and in CUDA
  float cost;        // instructions of the float form on a GPU, or of one vector of it on a CPU
  bool in_libmvec = false;
  bool writes_memory = false;  // through its last arguments
};

// For a call to any precision of a C function, or to LLVM's intrinsic for it. Else null.
const math_function* math_function_of(const CallBase& call);
const math_function* math_function_of(const Function& function);

// For the functions of <complex.h> that are a plain call in C++, and the compiler's own for complex
// arithmetic.
bool is_complex_function(StringRef name);

// Declares them free of side effects: they then leave errno unspecified.
void mark_math_pure(Module& module);

// LLVM leaves logl(2) alone, which <random> then computes at every draw. Returns whether anything changed.
bool fold_long_double_math(Module& module);

}  // namespace ufunc::tool
