// Opt-in vector math for a header-only build under g++ with glibc 2.35 or later. Include it before <cmath>.
// For the whole file, these functions then leave errno alone, and a result may differ in the last bit with
// the element's position. Under ufuncc, which needs none of this, and under other compilers, it does nothing.
#pragma once

#include <features.h>

#if defined(__x86_64__) && !defined(__clang__) && !defined(__CUDACC__) && __GLIBC_PREREQ(2, 35)
#define UFUNC_DETAIL_VECTOR_FORM(result, name, ...) \
  extern "C" [[gnu::simd("notinbranch"), gnu::const]] result name(__VA_ARGS__) noexcept;
#define UFUNC_DETAIL_UNARY(name) \
  UFUNC_DETAIL_VECTOR_FORM(double, name, double) UFUNC_DETAIL_VECTOR_FORM(float, name##f, float)
#define UFUNC_DETAIL_BINARY(name)                        \
  UFUNC_DETAIL_VECTOR_FORM(double, name, double, double) \
  UFUNC_DETAIL_VECTOR_FORM(float, name##f, float, float)

// clang-format off
UFUNC_DETAIL_UNARY(sin) UFUNC_DETAIL_UNARY(cos) UFUNC_DETAIL_UNARY(tan) UFUNC_DETAIL_UNARY(asin)
UFUNC_DETAIL_UNARY(acos) UFUNC_DETAIL_UNARY(atan) UFUNC_DETAIL_UNARY(sinh) UFUNC_DETAIL_UNARY(cosh)
UFUNC_DETAIL_UNARY(tanh) UFUNC_DETAIL_UNARY(exp) UFUNC_DETAIL_UNARY(exp2) UFUNC_DETAIL_UNARY(expm1)
UFUNC_DETAIL_UNARY(log) UFUNC_DETAIL_UNARY(log2) UFUNC_DETAIL_UNARY(log10) UFUNC_DETAIL_UNARY(log1p)
UFUNC_DETAIL_UNARY(cbrt) UFUNC_DETAIL_UNARY(erf) UFUNC_DETAIL_UNARY(erfc)
UFUNC_DETAIL_BINARY(atan2) UFUNC_DETAIL_BINARY(pow) UFUNC_DETAIL_BINARY(hypot)
// clang-format on
#endif
