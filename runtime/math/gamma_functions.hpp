// tgamma and lgamma. Both come from log(gamma(|x|)) in twice the precision, and from the reflection
// gamma(-a) = -pi / (sin(pi a) * gamma(1 + a)).
//
// The terms of lgamma's reflection cancel at its zeros below -2. So where x < -2 and the result is between -1
// and 1, the error is bounded in ULP of 1 rather than in ULP of the result.
#pragma once

#include "basics.hpp"
#include "exponentials.hpp"
#include "fits/gamma_functions.hpp"
#include "logarithms.hpp"

namespace ufunc::detail::math {
namespace gamma_parts {

// Every number from this one on is an integer.
template <class T>
constexpr T all_whole = static_cast<T>(bits_of<T>{1} << format<T>::fraction_bits);

template <class T>
UFUNC_MATH_INLINE pair<T> negated(pair<T> x) {
  return {-x.high, -x.low};
}

template <class T>
UFUNC_MATH_INLINE pair<T> plus(pair<T> a, pair<T> b) {
  const pair<T> sum = exact_sum(a.high, b.high);
  return {sum.high, sum.low + (a.low + b.low)};
}

// log(gamma(a)) for 0 < a < 3. Between 1 and 3 it is (a - 1) * (a - 2) times a polynomial, so it keeps its
// relative accuracy at both zeros. Below 1 it is log(gamma(a + 1)) - log(a).
template <class T>
UFUNC_MATH_INLINE pair<T> log_gamma_near(T a, pair<T> logarithm) {
  using fit = gamma_fit<T>;
  const bool is_shifted = a < 1;
  const T from_two = a - (is_shifted ? T{1} : T{2});
  const pair<T> zeros = exact_product(from_two, is_shifted ? a : a - 1);
  const pair<T> ratio = ordered_sum(fit::typical_ratio, split_polynomial<fit::ratio>(from_two));
  const pair<T> product = exact_product(zeros.high, ratio.high);
  const T low = multiply_add(zeros.high, ratio.low, multiply_add(zeros.low, ratio.high, product.low));
  // Where it is used, the logarithm is the larger term.
  const pair<T> sum = ordered_sum(is_shifted ? -logarithm.high : T{0}, product.high);
  return {sum.high, sum.low + (low - (is_shifted ? logarithm.low : T{0}))};
}

// log(gamma(a)) for a >= 3, by Stirling's formula: (a - 1/2) * (log(a) - 1), a constant, and a remainder.
template <class T>
UFUNC_MATH_INLINE pair<T> log_gamma_far(T a, pair<T> logarithm) {
  using fit = gamma_fit<T>;
  const T reciprocal = 1 / a;
  const T remainder =
      multiply_add(reciprocal, polynomial<fit::remainder>(reciprocal * reciprocal), fit::offset_low);
  const T weight = a - T{0.5};
  const pair<T> product = exact_product(weight, logarithm.high - 1);
  return plus<T>({product.high, multiply_add(weight, logarithm.low, product.low)},
                 ordered_sum(fit::offset_high, remainder));
}

template <class T>
UFUNC_MATH_INLINE pair<T> log_gamma(T a, pair<T> logarithm) {
  return a < 3 ? log_gamma_near(a, logarithm) : log_gamma_far(a, logarithm);
}

// The signed distance of a >= 0 from the nearest integer, negated if that integer is odd. The product of pi
// and this has the same sine as that of pi and a.
template <class T>
UFUNC_MATH_INLINE T reduced_half_turns(T a) {
  const T bounded = all_whole<T> < a ? all_whole<T> : a;
  const T shifted = bounded + all_whole<T>;
  const T distance = bounded - (shifted - all_whole<T>);
  return flip_sign(distance, to_bits(shifted) << (8 * sizeof(T) - 1));
}

// sin(pi r) / pi, for |r| <= 1/2.
template <class T>
UFUNC_MATH_INLINE T sine_over_pi(T r) {
  const T square = r * r;
  return multiply_add(square * polynomial<gamma_fit<T>::sine>(square), r, r);
}

// Takes an integer, and gives the factorials exactly as far as T can hold them.
template <class T>
UFUNC_MATH_INLINE T gamma_of_integer(T x, T estimate) {
  if (x <= 0) return x == 0 ? copysign(infinity<T>, x) : not_a_number<T>;
  if (x > (is_float<T> ? 14 : 23)) return estimate;
  T product = 1;
  for (T factor = 2; factor < x; factor += 1) product *= factor;
  return product;
}

}  // namespace gamma_parts

template <class T>
UFUNC_MATH_INLINE T tgamma(T x) {
  using namespace gamma_parts;
  using fit = gamma_fit<T>;
  const T size = fabs(x);
  const T a = fit::limit < size ? fit::limit : size;
  const T turns = reduced_half_turns(size);
  const pair<T> logarithm = wide_log(a);
  pair<T> exponent = log_gamma(a, logarithm);
  // The lift keeps the exponential from underflowing before the quotient does.
  if (x < 0) exponent = plus<T>({fit::log_lift_high, fit::log_lift_low}, negated(plus(exponent, logarithm)));
  T result = wide_exp(exponent);
  if (x < 0) result /= sine_over_pi(turns) * -fit::lift;
  if (UFUNC_MATH_RARELY(turns == 0)) return gamma_of_integer(x, result);
  return result;
}

template <class T>
UFUNC_MATH_INLINE T lgamma(T x) {
  using namespace gamma_parts;
  const T a = fabs(x);
  const T turns = reduced_half_turns(a);
  const pair<T> logarithm = wide_log(a);
  pair<T> sum = log_gamma(a, logarithm);
  if (x < 0) sum = negated(plus(plus(sum, logarithm), wide_log(fabs(sine_over_pi(turns)))));
  // Only the first term of Stirling's formula counts for huge arguments, and its exact form may overflow.
  constexpr T huge = all_whole<T> * 256;
  if (UFUNC_MATH_RARELY((x <= 0 && turns == 0) || !(a < huge))) {
    if (x <= 0 || a == infinity<T>) return infinity<T>;
    // NOLINTNEXTLINE(misc-redundant-expression): the difference passes NaN on
    return multiply_add(a, logarithm.high - 1, a * logarithm.low + (x - x));
  }
  return sum.high + sum.low;
}

}  // namespace ufunc::detail::math
