// Each result of the functions that have two, by itself, because vector code cannot write through a pointer.
#pragma once

#include "remainders.hpp"
#include "representation.hpp"

namespace ufunc::detail::math {

template <class T>
UFUNC_MATH_INLINE T frexp_fraction(T x) {
  int exponent = 0;
  return frexp(x, &exponent);
}

template <class T>
UFUNC_MATH_INLINE int frexp_exponent(T x) {
  int exponent = 0;
  frexp(x, &exponent);
  return exponent;
}

template <class T>
UFUNC_MATH_INLINE T modf_fraction(T x) {
  T whole = 0;
  return modf(x, &whole);
}

template <class T>
UFUNC_MATH_INLINE int remquo_quotient(T x, T y) {
  int quotient = 0;
  remquo(x, y, &quotient);
  return quotient;
}

}  // namespace ufunc::detail::math
