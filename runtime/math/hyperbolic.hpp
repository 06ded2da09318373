// sinh, cosh, tanh and their inverses.
#pragma once

#include "basics.hpp"
#include "exponentials.hpp"
#include "fits/hyperbolic.hpp"
#include "logarithms.hpp"

namespace ufunc::detail::math {

// For a = w + rest, where w is a multiple of ln(2), the addition theorems give sinh(a) and cosh(a) without a
// division. The even and odd terms of the exponential's polynomial are those of cosh(rest) and sinh(rest).
template <class T>
struct hyperbolic_parts {
  octaves<T> whole;
  T rising;   // e^w / 2
  T falling;  // e^-w / 2
  T rest;     // This is exact.
  T odd;      // sinh(a - w) - rest
  T even;     // cosh(a - w) - 1

  UFUNC_MATH_INLINE bool is_huge() const { return whole.count > most_plain_octaves<T>; }

  // e^a / 2, which both functions are for a huge argument.
  UFUNC_MATH_INLINE T half_exponential() const {
    return octaves<T>{whole.count - 1, whole.biased - 1}.times_anywhere(1 + (rest + (odd + even)));
  }
};

template <class T>
UFUNC_MATH_INLINE hyperbolic_parts<T> hyperbolic_parts_of(T a) {
  const octaves<T> whole = nearest_octaves(a, log2_e<T>);
  const T rising = whole.scale(-1);
  const T falling = from_bits<T>(2 * to_bits(T{0.5}) - to_bits(rising));
  const pair<T> rest = rest_after(whole, a);
  const T r = rest.high + rest.low;
  const T square = r * r;
  const T odd = multiply_add(square * r, polynomial<expm1_terms<T>, 1, 2>(square), rest.low);
  return {whole, rising, falling, rest.high, odd, square * polynomial<expm1_terms<T>, 0, 2>(square)};
}

template <class T>
UFUNC_MATH_INLINE T sinh(T x) {
  const hyperbolic_parts<T> parts = hyperbolic_parts_of(fabs(x));
  const T sinh_w = parts.rising - parts.falling;
  const T cosh_w = parts.rising + parts.falling;
  T size = multiply_add(cosh_w, parts.rest, sinh_w) + multiply_add(cosh_w, parts.odd, sinh_w * parts.even);
  if (UFUNC_MATH_RARELY(parts.is_huge())) size = parts.half_exponential();
  return flip_sign(size, sign_of(x));
}

template <class T>
UFUNC_MATH_INLINE T cosh(T x) {
  const hyperbolic_parts<T> parts = hyperbolic_parts_of(fabs(x));
  if (UFUNC_MATH_RARELY(parts.is_huge())) return parts.half_exponential();
  const T sinh_w = parts.rising - parts.falling;
  const T cosh_w = parts.rising + parts.falling;
  return parts.rising +
         multiply_add(sinh_w, parts.rest + parts.odd, multiply_add(cosh_w, parts.even, parts.falling));
}

// For a = n * ln(2) / 2 + r and c = r / tanh(r), which has a short series,
//
//   tanh(a) = (below * c + above * r) / (above * c + below * r),  where below = 2^n - 1 and above = 2^n + 1.
//
// The guess min(a, 1) is taken out of the quotient, so that the roundings reach only a small correction.
template <class T>
UFUNC_MATH_INLINE T tanh(T x) {
  constexpr T limit = is_float<T> ? 10 : 20;
  const T size = fabs(x);
  const T a = limit < size ? limit : size;
  const octaves<T> whole = nearest_octaves(a, 2 * log2_e<T>);
  const T r = multiply_add(whole.count, -ln_2<T> / 2, a);
  const T square = r * r;
  const T excess = square * polynomial<coth_terms<T>>(square);  // c - 1
  const T below = whole.scale() - 1;
  const T above = whole.scale() + 1;

  T guess = size < 1 ? size : 1;
#ifdef UFUNC_MATH_UNFUSED
  // A guess with few bits has exact products.
  guess = (guess + rounder<T> / 4096) - rounder<T> / 4096;
#endif
  const T weight_of_c = multiply_add(-guess, above, below);
  const T weight_of_r = multiply_add(-guess, below, above);
  const T numerator = multiply_add(weight_of_c, excess, multiply_add(weight_of_r, r, weight_of_c));
  const T denominator = multiply_add(above, excess, multiply_add(below, r, above));
  return flip_sign(guess + numerator / denominator, sign_of(x));
}

// What a square root lacks, given the remainder of its square. Subtracting bits gives 1 / (2 * root) to
// within an eighth, and the more closely the nearer the root is to 1. It stays finite for zero.
template <class T>
UFUNC_MATH_INLINE T low_part_of_root(T root, T remainder) {
  return remainder * from_bits<T>(to_bits(T{1}) + to_bits(T{0.5}) - to_bits(root));
}

// From this argument on, asinh and acosh are log(2 * a), and the square of `a` may overflow.
template <class T>
constexpr T huge_for_area = 0x1p60;

// log(larger + smaller + low), where larger >= 1. If `is_special`, it is log(2 * special) instead.
template <class T>
UFUNC_MATH_INLINE T log_of_sum(T larger, T smaller, T low, bool is_special, T special) {
  const bits_of<T> bits = stepping_at(least_for_sums<T>, larger + smaller);
  const T scale = inverse_scale_in<T>(bits);
  const T start = multiply_add(larger, scale, T{-1});
  log_parts<T> parts = {exponent_in<T>(bits), multiply_add(smaller, scale, start)};
  T error = multiply_add(low, scale, multiply_add(smaller, scale, start - parts.fraction));
  if (UFUNC_MATH_RARELY(is_special)) {
    parts = with_special_logs(parts_of_normal(special, least_for_sums<T>), special);
    parts.exponent += 1;
    error = 0;
  }
  const T tail = tail_of_log<log1p_terms<T>>(parts.fraction + error).plus(error);
  return plus_octaves(parts.fraction + tail, parts.exponent);
}

template <class T>
UFUNC_MATH_INLINE T asinh(T x) {
  const T a = fabs(x);
  const T root = sqrt(multiply_add(a, a, T{1}));
  const T low = low_part_of_root(root, multiply_add(a, a, fused(-root, root, T{1})));
  return flip_sign(log_of_sum(root, a, low, !(a < huge_for_area<T>), a), sign_of(x));
}

template <class T>
UFUNC_MATH_INLINE T acosh(T x) {
  const T square = fused(x, x, T{-1});
  const T root = sqrt(square);
  const T low = low_part_of_root(root, fused(-root, root, square));
  return log_of_sum(x, root, low, is_outside(x, T{1}, huge_for_area<T>), x < 1 ? -1 : x);
}

// atanh(a) is half the logarithm of (1 + a) / (1 - a). With 2^n near that ratio it is n * ln(2) / 2 +
// atanh(s), where s = (1 + a - 2^n * (1 - a)) / (1 + a + 2^n * (1 - a)).
template <class T>
UFUNC_MATH_INLINE T atanh(T x) {
  const T a = fabs(x);
  // The difference of the bits is nearly the ratio's logarithm. It is rounded mostly down, so that s is `a`
  // itself up to 1/4, and cancels little afterwards.
  const bits_of<T> bits = to_bits(1 + a) - to_bits(1 - a) + fraction_mask<T> / 4;
  const T scale = from_bits<T>(to_bits(T{1}) + (bits & ~fraction_mask<T>));
  const T shared = multiply_add(a, scale, 1 - scale);
  T s = (a + shared) / (2 + (a - shared));
  T exponent = exponent_in<T>(bits);
  // 1 - scale is not exact for the last number below 1, but its s is as good as zero.
  constexpr T last = 1 - T{0.5} / (bits_of<T>{1} << format<T>::fraction_bits);
  if (UFUNC_MATH_RARELY(!(a < last))) {
    s = 0;
    if (a != last) exponent = a == 1 ? infinity<T> : not_a_number<T>;
  }
  const T square = s * s;
  const T rest = multiply_add(s * square, split_polynomial<atanh_terms<T>>(square), s);
  return flip_sign(plus_octaves(rest, exponent * T{0.5}), sign_of(x));
}

}  // namespace ufunc::detail::math
