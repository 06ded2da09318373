// The list of the math functions that scalar code calls.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <runtime/math/error_functions.hpp>
#include <runtime/math/gamma_functions.hpp>
#include <runtime/math/hyperbolic.hpp>
#include <runtime/math/inverse_trigonometric.hpp>
#include <runtime/math/powers.hpp>
#include <runtime/math/single_results.hpp>
#include <runtime/math/trigonometric.hpp>

// Calls X(result, name, C's name, parameters, arguments) for each function.
#define UFUNC_EACH_MATH_FUNCTION(X) UFUNC_MATH_FUNCTIONS_OF(X, float, f) UFUNC_MATH_FUNCTIONS_OF(X, double, )

#define UFUNC_OF_ONE(X, T, suffix, name) X(T, name, name##suffix, (T x), (x))
#define UFUNC_OF_TWO(X, T, suffix, name) X(T, name, name##suffix, (T x, T y), (x, y))

// clang-format off
#define UFUNC_MATH_FUNCTIONS_OF(X, T, s) \
  UFUNC_OF_ONE(X, T, s, sin) UFUNC_OF_ONE(X, T, s, cos) UFUNC_OF_ONE(X, T, s, tan) \
  UFUNC_OF_ONE(X, T, s, asin) UFUNC_OF_ONE(X, T, s, acos) UFUNC_OF_ONE(X, T, s, atan) \
  UFUNC_OF_ONE(X, T, s, sinh) UFUNC_OF_ONE(X, T, s, cosh) UFUNC_OF_ONE(X, T, s, tanh) \
  UFUNC_OF_ONE(X, T, s, asinh) UFUNC_OF_ONE(X, T, s, acosh) UFUNC_OF_ONE(X, T, s, atanh) \
  UFUNC_OF_ONE(X, T, s, exp) UFUNC_OF_ONE(X, T, s, exp2) UFUNC_OF_ONE(X, T, s, exp10) \
  UFUNC_OF_ONE(X, T, s, log) UFUNC_OF_ONE(X, T, s, log2) UFUNC_OF_ONE(X, T, s, log10) \
  UFUNC_OF_ONE(X, T, s, expm1) UFUNC_OF_ONE(X, T, s, log1p) UFUNC_OF_ONE(X, T, s, cbrt) \
  UFUNC_OF_ONE(X, T, s, erf) UFUNC_OF_ONE(X, T, s, erfc) UFUNC_OF_ONE(X, T, s, logb) \
  UFUNC_OF_ONE(X, T, s, tgamma) UFUNC_OF_ONE(X, T, s, lgamma) \
  UFUNC_OF_ONE(X, T, s, frexp_fraction) UFUNC_OF_ONE(X, T, s, modf_fraction) \
  UFUNC_OF_TWO(X, T, s, atan2) UFUNC_OF_TWO(X, T, s, pow) UFUNC_OF_TWO(X, T, s, hypot) \
  UFUNC_OF_TWO(X, T, s, fmod) UFUNC_OF_TWO(X, T, s, remainder) \
  UFUNC_OF_TWO(X, T, s, fdim) UFUNC_OF_TWO(X, T, s, nextafter) \
  X(T, ldexp, ldexp##s, (T x, int n), (x, n)) X(T, scalbn, scalbn##s, (T x, int n), (x, n)) \
  X(T, scalbln, scalbln##s, (T x, long n), (x, n)) X(int, ilogb, ilogb##s, (T x), (x)) \
  X(int, frexp_exponent, frexp_exponent##s, (T x), (x)) \
  X(int, remquo_quotient, remquo_quotient##s, (T x, T y), (x, y))
// clang-format on

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::unfused {
#define UFUNC_DECLARE(Result, name, symbol, parameters, arguments) Result symbol parameters;
UFUNC_EACH_MATH_FUNCTION(UFUNC_DECLARE)
#undef UFUNC_DECLARE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::unfused
