// exp, exp2, exp10 and expm1. Each splits its result into a power of two and a factor between the square
// roots of 1/2 and 2, for which a polynomial stands.
#pragma once

#include "basics.hpp"
#include "fits/bases.hpp"
#include "fits/exponentials.hpp"

namespace ufunc::detail::math {

// Up to this count, 2^count and 2^-count are normal numbers even when they are halved.
template <class T>
constexpr T most_plain_octaves = format<T>::bias - 2;

// A whole number of doublings. The low bits of `biased` hold it as an exponent field would.
template <class T>
struct octaves {
  T count;
  bits_of<T> biased;

  // 2^(count + shift), which means nothing unless that is a normal number.
  UFUNC_MATH_INLINE T scale(signed_bits_of<T> shift = 0) const {
    return from_bits<T>((biased + static_cast<bits_of<T>>(shift)) << format<T>::fraction_bits);
  }

  // Whether 2^count is at an end of the normal numbers, or beyond one. It is false for NaN.
  UFUNC_MATH_INLINE bool is_extreme() const { return fabs(count) > most_plain_octaves<T>; }

  // factor * 2^count for any count, and a factor near 1. Only the last product rounds.
  UFUNC_MATH_INLINE T times_anywhere(T factor) const {
    const bool is_small = count < 0;
    const T last = is_small ? T{0x1p-64} : T{0x1p64};
    const T product = factor * scale(is_small ? 64 : -64) * last;
    const T limit = is_small ? 0 : infinity<T>;
    return fabs(count) > format<T>::bias + 60 ? limit : product;
  }

  // (1 + growth) * 2^count, unless the count is extreme.
  UFUNC_MATH_INLINE T grown_by(T growth) const {
#ifdef UFUNC_MATH_UNFUSED
    // The product of the growth alone might be flushed to zero.
    return (1 + growth) * scale();
#else
    return fused(growth, scale(), scale());
#endif
  }

  UFUNC_MATH_INLINE T times(T factor) const {
    if (UFUNC_MATH_RARELY(is_extreme())) return times_anywhere(factor);
    return factor * scale();
  }
};

template <class T>
constexpr T biased_rounder = rounder<T> + format<T>::bias;

template <class T>
UFUNC_MATH_INLINE octaves<T> nearest_octaves(T x, T octaves_per_unit) {
  const T sum = multiply_add(x, octaves_per_unit, biased_rounder<T>);
  return {sum - biased_rounder<T>, to_bits(sum)};
}

// x - count * ln(2). The high part is exact, and the low part is small but may be the larger of the two.
template <class T>
UFUNC_MATH_INLINE pair<T> rest_after(octaves<T> whole, T x) {
  return {multiply_add(whole.count, -ln_2_high<T>, x), whole.count * -ln_2_low<T>};
}

// e^rest - 1 - rest.high. Rounding the sum of the parts then changes only terms of the second order.
template <const auto& Terms, class T>
UFUNC_MATH_INLINE T exp_tail(pair<T> rest) {
  const T r = rest.high + rest.low;
  return multiply_add(r * r, split_polynomial<Terms>(r), rest.low);
}

// e^x / 2^count - 1. Its error is below half an ULP of the sum with 1, so an exact result stays exact.
template <class T>
UFUNC_MATH_INLINE T wide_growth(octaves<T> whole, pair<T> x) {
  const T high = rest_after(whole, x.high).high;
  const T low = multiply_add(whole.count, -ln_2_low<T>, x.low);
  return high + exp_tail<exp_terms<T>>(pair<T>{high, low});
}

// e^(high + low) for any high part, without a rare branch. The low part may be a few ULP of the high one.
template <class T>
UFUNC_MATH_INLINE T wide_exp(pair<T> x) {
  const octaves<T> whole = nearest_octaves(x.high, log2_e<T>);
  return whole.times_anywhere(1 + wide_growth(whole, x));
}

template <class T>
UFUNC_MATH_INLINE T exp(T x) {
  const octaves<T> whole = nearest_octaves(x, log2_e<T>);
  const T r = multiply_add(whole.count, -ln_2_low<T>, rest_after(whole, x).high);
  const T growth = multiply_add(r * r, split_polynomial<exp_terms<T>>(r), r);
  if (UFUNC_MATH_RARELY(whole.is_extreme())) return whole.times_anywhere(1 + growth);
  return whole.grown_by(growth);
}

template <class T>
UFUNC_MATH_INLINE T exp2(T x) {
  const T sum = x + biased_rounder<T>;
  const octaves<T> whole = {sum - biased_rounder<T>, to_bits(sum)};
  const T r = x - whole.count;
  return whole.times(multiply_add(r, split_polynomial<exp2_terms<T>>(r), T{1}));
}

template <class T>
UFUNC_MATH_INLINE T exp10(T x) {
  const octaves<T> whole = nearest_octaves(x, log2_10<T>);
  const T r = multiply_add(whole.count, -log10_2_low<T>, multiply_add(whole.count, -log10_2_high<T>, x));
  return whole.times(multiply_add(r, polynomial<exp10_terms<T>>(r), T{1}));
}

template <class T>
UFUNC_MATH_INLINE T expm1(T x) {
  const octaves<T> whole = nearest_octaves(x, log2_e<T>);
  const pair<T> rest = rest_after(whole, x);
  const T tail = exp_tail<expm1_terms<T>>(rest);
  if (UFUNC_MATH_RARELY(whole.is_extreme())) return whole.times_anywhere(1 + (rest.high + tail)) - 1;
  // The terms that cancel are summed first, which is exact when they do.
  const T scale = whole.scale();
  return copysign(multiply_add(scale, tail, multiply_add(scale, rest.high, scale - 1)), x);
}

}  // namespace ufunc::detail::math
