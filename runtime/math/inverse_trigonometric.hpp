// asin, acos, atan and atan2. None has a branch.
#pragma once

#include "basics.hpp"
#include "fits/inverse_trigonometric.hpp"

namespace ufunc::detail::math {

template <const auto& Terms, unsigned First, class T>
UFUNC_MATH_INLINE T series_in_pairs(T x, T square) {
  constexpr T even = Terms[First];
  constexpr T odd = Terms[First + 1];
  if constexpr (First + 2 == sizeof(Terms) / sizeof(T)) {
    return multiply_add(odd, x, even);
  } else {
    return multiply_add(series_in_pairs<Terms, First + 2>(x, square), square, multiply_add(odd, x, even));
  }
}

// A double's series is long, so its chain is halved by joining neighbours first. They nearly cancel in the
// arctangent's, where split_polynomial would round two large sums instead.
template <const auto& Terms, class T>
UFUNC_MATH_INLINE T arc_series(T x) {
  if constexpr (is_float<T>) {
    return polynomial<Terms>(x);
  } else {
    constexpr T first = Terms[0];
    constexpr T second = Terms[1];
    return multiply_add(multiply_add(series_in_pairs<Terms, 2>(x, x * x), x, second), x, first);
  }
}

// Above 1/2, acos(size) is 2 asin(r), where r is sqrt((1 - size) / 2); and below, r is the size itself.
template <class T>
struct arcsine_parts {
  T chord;   // 2 r, for a size above 1/2
  T excess;  // asin(r) / r - 1
};

template <class T>
UFUNC_MATH_INLINE arcsine_parts<T> split_arcsine(T size) {
  const T inner = size * size;
  const T outer = multiply_add(size, T{-0.5}, T{0.5});
  const T square = inner < outer ? inner : outer;
  return {sqrt(multiply_add(size, T{-2}, T{2})), square * arc_series<arcsine_terms<T>>(square)};
}

template <class T>
UFUNC_MATH_INLINE T asin(T x) {
  const T size = fabs(x);
  const arcsine_parts<T> parts = split_arcsine(size);
  const bool is_outer = size > T{0.5};
  // With pi / 2 split at 1.5, this is exact wherever the result is below 1.
  const T leading = is_outer ? T{1.5} - parts.chord : size;
  const T rest =
      multiply_add(is_outer ? -parts.chord : size, parts.excess, is_outer ? right_angle_tail<T> : 0);
  return copysign(leading + rest, x);
}

template <class T>
UFUNC_MATH_INLINE T acos(T x) {
  const arcsine_parts<T> parts = split_arcsine(fabs(x));
  const bool is_outer = fabs(x) > T{0.5};
  const T leading = flip_sign(is_outer ? parts.chord : -fabs(x), sign_of(x));
  const T from_end = x < 0 ? 2 * right_angle<T> : 0;
  return (is_outer ? from_end : right_angle<T>)+multiply_add(leading, parts.excess, leading);
}

// The slope is between 0 and 1. That of a steep line is measured from the other axis.
template <class T>
UFUNC_MATH_INLINE T angle_of_slope(T slope, bool is_steep) {
  const T square = slope * slope;
  const T angle = multiply_add(slope * square, arc_series<arctangent_terms<T>>(square), slope);
  // The fused product gives pi / 2 its further bits at no cost.
  const T complement = fused(right_angle_factors<T>[0], right_angle_factors<T>[1], -angle);
  return is_steep ? complement : angle;
}

template <class T>
UFUNC_MATH_INLINE T atan(T x) {
  const T size = fabs(x);
  const T slope = (1 < size ? 1 : size) / (size > 1 ? size : 1);
  return copysign(angle_of_slope(slope, size > 1), x);
}

template <class T>
UFUNC_MATH_INLINE T atan2(T y, T x) {
  const auto height = static_cast<signed_bits_of<T>>(to_bits(fabs(y)));
  const auto width = static_cast<signed_bits_of<T>>(to_bits(fabs(x)));
  const bool is_steep = height > width;
  const T smaller = is_steep ? fabs(x) : fabs(y);
  const T larger = is_steep ? fabs(y) : fabs(x);
  // Two zeros or two infinities must not be divided, even where the result is unused: that may trap. LLVM
  // would do just that if the divisor in their place were 1.
  const bool is_diagonal = fabs(y) == fabs(x);
  const T on_diagonal = fabs(x) == 0 ? T{0} : T{2};
  const T angle =
      angle_of_slope((is_diagonal ? on_diagonal : smaller) / (is_diagonal ? 2 : larger), is_steep);
  const T supplement = 2 * right_angle<T> - angle;
  return copysign(sign_of(x) != 0 ? supplement : angle, y);
}

}  // namespace ufunc::detail::math
