// fmod, remainder and remquo, whose results are exact. A division finds the quotient to within one, and
// `fused` takes that multiple away without rounding.
#pragma once

#include "basics.hpp"

namespace ufunc::detail::math {

// Returns size - count * divisor, which must be representable. The divisor may be infinite if the count is
// zero.
template <class T>
UFUNC_MATH_INLINE T minus_multiple(T size, T count, T divisor) {
#ifdef UFUNC_MATH_UNFUSED
  // The emulated product must not overflow.
  if (count == 0) return size;
  if (!is_float<T> && size > largest_finite<T> / 4) return 4 * fused(-count, divisor / 4, size / 4);
#endif
  return fused(-count, divisor < largest_finite<T> ? divisor : largest_finite<T>, size);
}

// The quotient must have no more bits before the point than T has after it. Rounding can then make it too
// large by one, but never too small.
template <class T>
UFUNC_MATH_INLINE T short_modulus(T size, T divisor) {
  const T rest = minus_multiple(size, trunc(size / divisor), divisor);
  return rest + (rest < 0 ? divisor : 0);
}

template <class T>
constexpr T longest_quotient = bits_of<T>{1} << format<T>::fraction_bits;

// Makes a quotient short. It takes away only multiples of 8 times the divisor, which must not be subnormal,
// so the low three bits of the quotient stay. A divisor of zero or an infinite size gives NaN in one trip.
template <class T>
UFUNC_MATH_INLINE T long_division(T size, T divisor) {
  constexpr bits_of<T> exponent_mask = __builtin_bit_cast(bits_of<T>, infinity<T>);
  const T significand = from_bits<T>((to_bits(divisor) & ~exponent_mask) | to_bits(T{1}));
  const T step = divisor == 0 ? not_a_number<T> : significand * (8 / longest_quotient<T>);
  while (size > divisor * longest_quotient<T>)
    size = short_modulus(size, step * from_bits<T>(to_bits(size) & exponent_mask));
  return size;
}

// Its remainder times `unit` is the one that is wanted.
template <class T>
struct short_division {
  T size;
  T divisor;
  T unit;
};

// A tiny divisor is lifted, so that no step leaves a subnormal number, which might be flushed to zero.
template <class T>
UFUNC_MATH_INLINE short_division<T> shorten(T size, T divisor) {
  constexpr T longest = longest_quotient<T>;
  const bool is_tiny = divisor < format<T>::least_normal * longest;
  if (UFUNC_MATH_RARELY(is_tiny || size > divisor * longest)) {
    const T lift = is_tiny ? longest : 1;
    const T lifted = divisor * lift;
    // The size may be too large to lift until it has been divided once.
    return {long_division(long_division(size, lifted) * lift, lifted), lifted, is_tiny ? 1 / longest : 1};
  }
  return {size, divisor, 1};
}

template <class T>
UFUNC_MATH_INLINE T fmod(T x, T y) {
  const auto [size, divisor, unit] = shorten(fabs(x), fabs(y));
  return copysign(short_modulus(size, divisor) * unit, x);
}

// As in glibc, the quotient is cut to three bits before it is rounded, so it may be 8. It is 0 beside a NaN.
template <class T>
UFUNC_MATH_INLINE T remquo(T x, T y, int* quotient) {
  constexpr T whole = longest_quotient<T>;
  const auto [size, divisor, unit] = shorten(fabs(x), fabs(y));
  const T shifted = size / divisor + whole;
  const T first_rest = minus_multiple(size, shifted - whole, divisor);
  // A quotient that is nearly a tie may have become one, and then gone the wrong way.
  const bool is_too_far = 2 * fabs(first_rest) > divisor;
  const T rest = first_rest - (is_too_far ? copysign(divisor, first_rest) : 0);

  const bits_of<T> rounded_down = to_bits(shifted) - (first_rest < 0 ? 1 : 0);
  const int low_bits = static_cast<int>(rounded_down & 7) + (rest < 0 ? 1 : 0);
  // NOLINTNEXTLINE(misc-redundant-expression): it tests for NaN
  *quotient = rest != rest ? 0 : (sign_of(x) != sign_of(y) ? -low_bits : low_bits);
  return flip_sign(rest * unit, sign_of(x));
}

template <class T>
UFUNC_MATH_INLINE T remainder(T x, T y) {
  int quotient = 0;
  return remquo(x, y, &quotient);
}

}  // namespace ufunc::detail::math
