// erf and erfc. Each is one straight line of code for all arguments, with an exponential built in.
#pragma once

#include "basics.hpp"
#include "fits/error_functions.hpp"

namespace ufunc::detail::math {

// NaN is passed on.
template <class T>
UFUNC_MATH_INLINE T size_up_to(T limit, T x) {
  const T size = fabs(x);
  return limit < size ? limit : size;
}

// A power of two, of which the exponent is also at hand as a number.
template <class T>
struct binary_scale {
  T exponent;
  T value;
};

// The power of two that is nearest to exp(-decay). Its value is 2^lift times too large, and is zero where the
// exponent of that is one below the normal ones.
template <class T>
UFUNC_MATH_INLINE binary_scale<T> scale_of_decay(T decay, T lift) {
  const T offset = rounder<T> + format<T>::bias + lift;
  const T biased = multiply_add(decay, -error_fit<T>::log2_e, offset);
  return {biased - offset, from_bits<T>(to_bits(biased) << format<T>::fraction_bits)};
}

// For a = |x|, -log(erfc(a)) is smooth and starts as a multiple of a. So erf(a) is -expm1(-a - a * p(a)) for
// one polynomial p, which may be the rougher the nearer erf is to 1.
template <class T>
UFUNC_MATH_INLINE T erf(T x) {
  using fit = error_fit<T>;
  const T a = size_up_to(fit::erf_limit, x);
  const T excess = tree_polynomial<fit::decay, 1, 2>(a);
  const binary_scale<T> scale = scale_of_decay(multiply_add(a, excess, a), T{0});
  const T exact_part = multiply_add(scale.exponent, -fit::log_2, -a);
#ifdef UFUNC_MATH_UNFUSED
  // The product by itself might be subnormal, and be flushed to zero.
  const T rest = (16 * exact_part - a * (16 * excess)) / 16;
#else
  const T rest = fused(-a, excess, exact_part);
#endif
  const T growth = multiply_add(rest * rest, tree_polynomial<fit::growth, 0, 2>(rest), rest);
  return copysign(multiply_add(-scale.value, growth, 1 - scale.value), x);
}

// Its relative error is below 2^-14 for floats, which is enough for one that is then corrected. A GPU takes
// longer over an exact division than over these four operations.
template <class T>
UFUNC_MATH_INLINE T rough_reciprocal(T x) {
  if constexpr (is_float<T>) {
    const T guess = from_bits<T>(to_bits(reciprocal_fit::mirror) - to_bits(x));
    const T miss = multiply_add(-x, guess, reciprocal_fit::vertex);
    return guess * multiply_add(miss, miss, reciprocal_fit::least);
  } else {
    return 1 / x;
  }
}

// For a = |x| and t = 1 / (a + pole), erfc(a) is exp(-a^2) times t times a gentle function of t. That
// function is 2^lift times too small, so that the scale is never subnormal, and is zero at the limit.
template <class T>
UFUNC_MATH_INLINE T erfc(T x) {
  using fit = error_fit<T>;
  const T a = size_up_to(fit::erfc_limit, x);
  // The true t is t * (1 + miss). The polynomial gets that, and the factor's share goes into the exponent.
  const T t = rough_reciprocal(a + fit::pole);
  const T miss = fused(-a, t, multiply_add(t, -fit::pole, T{1}));
  const T gentle =
      tree_polynomial<fit::gentle, 4, is_float<T> ? 2 : 4>(multiply_add(t, miss, t - fit::centre));

  const binary_scale<T> scale = scale_of_decay(a * a, fit::lift);
  const T rest =
      fused(-a, a, scale.exponent * -fit::log_2_high) + multiply_add(scale.exponent, -fit::log_2_low, miss);
  const T growth = multiply_add(rest * rest, tree_polynomial<fit::growth, 0, 2>(rest), rest);
  const T tail = fused(t, gentle, t * gentle * growth) * scale.value;
  return x < 0 ? 2 - tail : tail;
}

}  // namespace ufunc::detail::math
