// pow, cbrt and hypot.
#pragma once

#include "basics.hpp"
#include "exponentials.hpp"
#include "fits/powers.hpp"
#include "logarithms.hpp"

namespace ufunc::detail::math {

// pow for any arguments. `size` is |x|^y, if x is finite and not zero and y is finite.
template <class T>
UFUNC_MATH_INLINE T special_power(T x, T y, T size) {
  const T a = fabs(x);
  if (a == 0 || a == infinity<T>) size = (a == 0) == (y < 0) ? infinity<T> : 0;
  if (a == 1) size = 1;

  const bool is_whole = trunc(y) == y;
  const T half = y * T{0.5};
  const bool is_odd = is_whole && trunc(half) != half;
  T result = is_odd ? copysign(size, x) : size;
  if (x < 0 && a < infinity<T> && !is_whole) result = not_a_number<T>;
  if (__builtin_isunordered(x, y)) result = not_a_number<T>;

  // A compiler rewrites these powers when it knows y, so they must be what it would compute.
  if (y == 2) result = x * x;
  if (y == 1) result = x;
  if (y == -1) result = 1 / x;
  if (y == T{0.5} && x > 0) result = sqrt(a);
  return y == 0 || x == 1 ? 1 : result;
}

template <class T>
UFUNC_MATH_INLINE T pow(T x, T y) {
  const pair<T> logarithm = wide_log(fabs(x));
  const pair<T> product = exact_product(y, logarithm.high);
  const octaves<T> whole = nearest_octaves(product.high, log2_e<T>);
  const T growth = wide_growth(whole, {product.high, multiply_add(y, logarithm.low, product.low)});

  // One test finds zero, infinity and the powers of two, among which are all the exponents that are special.
  const bool has_special_exponent = (to_bits(y) & fraction_mask<T>) == 0;
  const bool has_special_base = is_outside(x, format<T>::least_normal, infinity<T>);
  const bool is_in_range = fabs(whole.count) <= most_plain_octaves<T>;
  bool is_special = has_special_exponent | has_special_base | !is_in_range;
#ifdef UFUNC_MATH_UNFUSED
  // The emulated product overflows for the largest y, even where the logarithm is zero.
  is_special |= x == 1;
#endif
  if (UFUNC_MATH_RARELY(is_special)) return special_power(x, y, whole.times_anywhere(1 + growth));
  return whole.grown_by(growth);
}

// a^(-1/3) to within 3.5%. The bits of a number are nearly a linear function of its logarithm. Their upper
// part is divided by -3 as a floating-point number, since AVX2 has no wide enough integer product.
template <class T>
UFUNC_MATH_INLINE T rough_inverse_cbrt(T a) {
  constexpr int dropped = is_float<T> ? 10 : 32;
  constexpr double octave = bits_of<T>{1} << (format<T>::fraction_bits - dropped);
  constexpr T minus_third = T{-1} / 3;
  // Lowering the guess by 0.0662 octaves centres its error.
  constexpr auto offset = static_cast<T>(double{rounder<T>} * (1 - double{minus_third}) +
                                         (format<T>::bias * 4.0 / 3 - 0.0662) * octave);
  const T upper = from_bits<T>((to_bits(a) >> dropped) | to_bits(rounder<T>));
  return from_bits<T>(to_bits(multiply_add(upper, minus_third, offset)) << dropped);
}

// The error before the last rounding is about a third of an ULP, so the root of a cube is exact.
template <class T>
UFUNC_MATH_INLINE T cbrt(T x) {
  T a = fabs(x);
  T scale = copysign(T{1}, x);
  if (UFUNC_MATH_RARELY(is_outside(a, format<T>::least_normal, infinity<T>))) {
    const bool is_subnormal = a != 0 && a < format<T>::least_normal;
    scale = is_subnormal ? scale * T{0x1p-18} : x;
    a = is_subnormal ? a * T{0x1p54} : 1;
  }
  const T guess = rough_inverse_cbrt(a);
  const T better = guess * polynomial<inverse_cbrt_terms<T>>((a * guess) * (guess * guess));
  // With half of its bits, the inverse has an exact square.
  const T inverse = from_bits<T>(to_bits(better) & (~bits_of<T>{0} << (is_float<T> ? 12 : 27)));
  const T root = a * (inverse * inverse);
  // The true root is root * (1 - miss)^(-2/3).
  const T miss = fused(-root, inverse, T{1});
  return multiply_add(root, miss * multiply_add(miss, T{5} / 9, T{2} / 3), root) * scale;
}

// The squares are not fused with their sum, so that the order of the arguments does not matter.
template <class T>
UFUNC_MATH_INLINE T hypot(T x, T y) {
  // A square that underflows is too small to change a sum of this size.
  constexpr T least_sum = is_float<T> ? 0x1p-100 : 0x1p-960;
  constexpr T lift = is_float<T> ? 0x1p100 : 0x1p600;
  T sum = x * x + y * y;
  T scale = 1;
  if (UFUNC_MATH_RARELY(is_outside(sum, least_sum, infinity<T>))) {
    const T inverse = sum < 1 ? lift : 1 / lift;
    scale = sum < 1 ? 1 / lift : lift;
    sum = (x * inverse) * (x * inverse) + (y * inverse) * (y * inverse);
    if (fabs(x) == infinity<T> || fabs(y) == infinity<T>) sum = infinity<T>;
  }
  return sqrt(sum) * scale;
}

}  // namespace ufunc::detail::math
