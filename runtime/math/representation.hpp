// The exact functions that take a number apart, scale it or step from it: frexp, ilogb, logb, modf, ldexp,
// scalbn, scalbln, nextafter and fdim.
#pragma once

#include "basics.hpp"

namespace ufunc::detail::math {

// Multiplies a subnormal number by 2^fraction_bits, which makes it normal.
template <class T>
UFUNC_MATH_INLINE T lift_subnormal(T x) {
  return x * (fabs(x) < format<T>::least_normal ? power_of_two<T>(format<T>::fraction_bits) : 1);
}

// The exponent of the leading bit. It means nothing unless x is finite and not zero.
template <class T>
UFUNC_MATH_INLINE signed_bits_of<T> leading_exponent(T x) {
  constexpr signed_bits_of<T> bias = format<T>::bias;
  const auto field =
      static_cast<signed_bits_of<T>>(to_bits(fabs(lift_subnormal(x))) >> format<T>::fraction_bits);
  return field - (fabs(x) < format<T>::least_normal ? bias + format<T>::fraction_bits : bias);
}

template <class T>
UFUNC_MATH_INLINE T frexp(T x, int* exponent) {
  const bool has_exponent = fabs(x) < infinity<T> && x != 0;
  const T fraction = from_bits<T>((to_bits(lift_subnormal(x)) & ~to_bits(infinity<T>)) | to_bits(T{0.5}));
  const signed_bits_of<T> above = leading_exponent(x) + 1;
  *exponent = static_cast<int>(has_exponent ? above : 0);
  return has_exponent ? fraction : x;
}

// Zero and NaN give INT_MIN, as in glibc on x86.
template <class T>
UFUNC_MATH_INLINE int ilogb(T x) {
  const signed_bits_of<T> exponent = leading_exponent(x);
  const signed_bits_of<T> unless_zero = fabs(x) == infinity<T> ? __INT_MAX__ : exponent;
  return static_cast<int>(fabs(x) > 0 ? unless_zero : -__INT_MAX__ - 1);
}

template <class T>
UFUNC_MATH_INLINE T logb(T x) {
  const T exponent =
      from_bits<T>(to_bits(rounder<T>) + static_cast<bits_of<T>>(leading_exponent(x))) - rounder<T>;
  const T unless_zero = fabs(x) < infinity<T> ? exponent : fabs(x);
  return x == 0 ? -infinity<T> : unless_zero;
}

template <class T>
UFUNC_MATH_INLINE T modf(T x, T* whole) {
  const T integer = trunc(x);
  *whole = integer;
  return copysign(x == integer ? 0 : x - integer, x);
}

template <class Integer>
UFUNC_MATH_INLINE Integer clamp_exponent(Integer exponent, int least, int most) {
  const Integer raised = exponent < least ? least : exponent;
  return raised > most ? most : raised;
}

// Only the last product rounds. If an earlier one is subnormal, the last makes it zero anyway.
template <class T>
UFUNC_MATH_INLINE T ldexp(T x, int exponent) {
  constexpr int bias = format<T>::bias;
  const int last = clamp_exponent(exponent, 1 - bias, bias);
  if (UFUNC_MATH_RARELY(last != exponent)) {
    const int rest = clamp_exponent(exponent - last, 2 * (1 - bias), 2 * bias);
    x = x * power_of_two<T>(rest >> 1) * power_of_two<T>(rest - (rest >> 1));
  }
  return x * power_of_two<T>(last);
}

template <class T>
UFUNC_MATH_INLINE T scalbn(T x, int exponent) {
  return ldexp(x, exponent);
}

template <class T>
UFUNC_MATH_INLINE T scalbln(T x, long exponent) {
  return ldexp(x, static_cast<int>(clamp_exponent(exponent, -__INT_MAX__, __INT_MAX__)));
}

// Numbers of one sign are in the order of their bits. A zero first takes the sign of the direction.
template <class T>
UFUNC_MATH_INLINE T nextafter(T from, T towards) {
  const bits_of<T> start = from == 0 ? sign_of(towards) : to_bits(from);
  const bool is_outwards = flip_sign(towards, start & sign_bit<T>) > fabs(from);
  const T next = from_bits<T>(is_outwards ? start + 1 : start - 1);
  const T unless_nan = from == towards ? towards : next;
  return __builtin_isunordered(from, towards) ? not_a_number<T> : unless_nan;
}

template <class T>
UFUNC_MATH_INLINE T fdim(T x, T y) {
  return x <= y ? 0 : x - y;
}

}  // namespace ufunc::detail::math
