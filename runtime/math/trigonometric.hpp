// sin, cos and tan.
#pragma once

#include "angle_reduction.hpp"

namespace ufunc::detail::math {

// Where `fused` is emulated, it loses the sign of a zero.
template <class T>
UFUNC_MATH_INLINE T keeping_zero(T result, [[maybe_unused]] T x) {
#ifdef UFUNC_MATH_UNFUSED
  if (x == 0) return x;
#endif
  return result;
}

// One polynomial serves a whole half turn, which is quicker than choosing between two shorter ones. Its
// largest term joins the others unrounded, which keeps the result from passing 1.
template <class T>
UFUNC_MATH_INLINE T sine_of_reduced(T angle) {
  constexpr T first_term = sine_terms<T>[0];
  const T square = angle * angle;
  const T later_terms = (square * square) * polynomial<sine_terms<T>, 1>(square);
  return fused(fused(square, first_term, later_terms), angle, angle);
}

template <class T>
UFUNC_MATH_INLINE T sin(T x) {
  return keeping_zero(sine_of_reduced(reduce_for_sine(x)), x);
}

template <class T>
UFUNC_MATH_INLINE T cos(T x) {
  return sine_of_reduced(reduce_for_cosine(x));
}

// The ratio r / tan(r) has a short series, and one division by or of r then gives the tangent in any
// quadrant.
template <class T>
UFUNC_MATH_INLINE T tan(T x) {
  const reduced_angle<T> reduced = reduce_for_tangent(x);
  const T rest = reduced.rest.high;
  // Either quotient takes account of the low part if the square grows by about 3 * low / r. Subtracting bits
  // gives 1.5 / r to within a few percent, and stays finite for zero.
  const T rough_inverse = from_bits<T>(to_bits(T{1.5}) + to_bits(T{1}) - to_bits(rest));
  const T square = fused(rest, rest, (2 * reduced.rest.low) * rough_inverse);
  const T ratio = fused(square, tree_polynomial<cotangent_terms<T>, is_float<T> ? 4 : 1, 4>(square), T{1});
  const bool is_odd = reduced.parity != 0;
  const T signed_rest = flip_sign(rest, reduced.parity);
  return keeping_zero((is_odd ? ratio : signed_rest) / (is_odd ? signed_rest : ratio), x);
}

}  // namespace ufunc::detail::math
