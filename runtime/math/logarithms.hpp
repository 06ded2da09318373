// log, log2, log10 and log1p. Each writes its argument as 2^exponent * (1 + fraction) with a small fraction,
// whose logarithm is the fraction itself and a tail of the second order.
#pragma once

#include "basics.hpp"
#include "fits/bases.hpp"
#include "fits/logarithms.hpp"

namespace ufunc::detail::math {

// An infinite or NaN exponent stands for that result, and the fraction is then any small number.
template <class T>
struct log_parts {
  T exponent;
  T fraction;
};

template <class T>
constexpr bits_of<T> fraction_mask = (bits_of<T>{1} << format<T>::fraction_bits) - 1;

// Makes one comparison of the bits, where the numbers would need two. Both bounds are positive.
template <class T>
UFUNC_MATH_INLINE bool is_outside(T x, T least, T end) {
  return to_bits(x) - to_bits(least) >= to_bits(end) - to_bits(least);
}

// Bits whose top part is the exponent of x / least, in two's complement.
template <class T>
UFUNC_MATH_INLINE bits_of<T> stepping_at(T least, T x) {
  return to_bits(x) - to_bits(least);
}

// The exponent in such bits, as a number.
template <class T>
UFUNC_MATH_INLINE T exponent_in(bits_of<T> bits) {
  if constexpr (is_float<T>) {
    return static_cast<T>(static_cast<int>(bits) >> format<T>::fraction_bits);
  } else {
    // AVX2 can neither convert 64-bit integers nor shift them with their sign.
    constexpr T offset = rounder<T> + 2048;
    return from_bits<T>((bits >> format<T>::fraction_bits) ^ to_bits(offset)) - offset;
  }
}

// For a positive normal x. 1 + fraction is from `least` to twice that.
template <class T>
UFUNC_MATH_INLINE log_parts<T> parts_of_normal(T x, T least = root_of_half<T>) {
  const bits_of<T> bits = stepping_at(least, x);
  return {exponent_in<T>(bits), from_bits<T>((bits & fraction_mask<T>)+to_bits(least)) - 1};
}

// For a positive finite x.
template <class T>
UFUNC_MATH_INLINE log_parts<T> parts_of_positive(T x) {
  constexpr int lift = format<T>::fraction_bits;
  const bool is_subnormal = x < format<T>::least_normal;
  const log_parts<T> parts = parts_of_normal(is_subnormal ? x * power_of_two<T>(lift) : x);
  return {is_subnormal ? parts.exponent - lift : parts.exponent, parts.fraction};
}

// Puts the logarithm of x in the place of the exponent, unless x is positive and finite.
template <class T>
UFUNC_MATH_INLINE log_parts<T> with_special_logs(log_parts<T> parts, T x) {
  const T if_positive = x < infinity<T> ? parts.exponent : x;
  const T otherwise = x == 0 ? -infinity<T> : not_a_number<T>;
  return {x > 0 ? if_positive : otherwise, parts.fraction};
}

template <class T>
UFUNC_MATH_INLINE log_parts<T> parts_of_any(T x) {
  if (UFUNC_MATH_RARELY(is_outside(x, format<T>::least_normal, infinity<T>))) {
    return with_special_logs(parts_of_positive(x), x);
  }
  return parts_of_normal(x);
}

// log(1 + f) - f is the product of these, which the caller can fuse with a sum.
template <class T>
struct log_tail {
  T first;
  T second;

  UFUNC_MATH_INLINE T value() const { return first * second; }
  UFUNC_MATH_INLINE T plus(T term) const { return multiply_add(first, second, term); }
};

// A double would need some twenty terms in f, so it takes the series of 2 * atanh(s) for s = f / (2 + f).
// Since 2 * s is f - s * f, the rounding of s reaches only the tail.
template <const auto& Terms, class T>
UFUNC_MATH_INLINE log_tail<T> tail_of_log(T f) {
  if constexpr (is_float<T>) {
    // The first term is added last and alone, since its rounding counts most.
    constexpr T first_term = Terms[0];
    const T square = f * f;
    const T later_terms = multiply_add(polynomial<Terms, 2, 2>(square), f, polynomial<Terms, 1, 2>(square));
    return {square, multiply_add(later_terms, f, first_term)};
  } else {
    const T s = f / (2 + f);
    const T square = s * s;
    return {s, multiply_add(square, split_polynomial<Terms>(square), -f)};
  }
}

// exponent * ln(2) + rest, without a rounding of the product.
template <class T>
UFUNC_MATH_INLINE T plus_octaves(T rest, T exponent) {
#ifdef UFUNC_MATH_UNFUSED
  return exponent * ln_2_high<T> + (exponent * ln_2_low<T> + rest);
#else
  return fused(exponent, ln_2<T>, rest);
#endif
}

template <class T>
UFUNC_MATH_INLINE T log(T x) {
  const auto [exponent, f] = parts_of_any(x);
  return plus_octaves(tail_of_log<log_terms<T>>(f).plus(f), exponent);
}

template <class T>
UFUNC_MATH_INLINE T log2(T x) {
  const auto [exponent, f] = parts_of_any(x);
  return exponent + fused(f, log2_e<T>, tail_of_log<log_terms<T>>(f).value() * log2_e<T>);
}

template <class T>
UFUNC_MATH_INLINE T log10(T x) {
  const auto [exponent, f] = parts_of_any(x);
  const T rest = fused(f, log10_e<T>, tail_of_log<log_terms<T>>(f).value() * log10_e<T>);
  return multiply_add(exponent, log10_2_high<T>, multiply_add(exponent, log10_2_low<T>, rest));
}

// The least mantissa for logarithms of sums. With it, the fraction of 1 + x is exact wherever that matters.
template <class T>
constexpr T least_for_sums = 0.75;

// 2^-exponent, for the exponent in these bits.
template <class T>
UFUNC_MATH_INLINE T inverse_scale_in(bits_of<T> bits) {
  return from_bits<T>(to_bits(T{1}) - (bits & ~fraction_mask<T>));
}

// The rounded sum gives only the exponent.
template <class T>
UFUNC_MATH_INLINE T log1p(T x) {
  const T sum = 1 + x;
  const bits_of<T> bits = stepping_at(least_for_sums<T>, sum);
  const T scale = inverse_scale_in<T>(bits);
  log_parts<T> parts = {exponent_in<T>(bits), multiply_add(x, scale, scale - 1)};
  if (UFUNC_MATH_RARELY(is_outside(sum, format<T>::least_normal, largest_finite<T> / 8))) {
    parts = with_special_logs(parts_of_normal(sum, least_for_sums<T>), sum);
  }
  const T f = parts.fraction;
  return copysign(plus_octaves(tail_of_log<log1p_terms<T>>(f).plus(f), parts.exponent), x);
}

// log(x) with some ten bits more than T has, and without a rare branch. The result means nothing unless x is
// positive and finite. The series is s * (2 + 2/3 * s^2 + ...), and its first two terms are kept exactly.
template <class T>
UFUNC_MATH_INLINE pair<T> wide_log(T x) {
  const auto [exponent, f] = parts_of_positive(x);
  const T s = f / (2 + f);
  // The remainder of the division adds remainder / (1 + s) to the logarithm.
  const T remainder = fused(-s, f, multiply_add(s, T{-2}, f));
  const pair<T> square = exact_product(s, s);

  constexpr T two_thirds = T{2} / 3;
  const T series = multiply_add(square.high, two_thirds, T{2});
  const T series_error = multiply_add(square.low, two_thirds, fused(square.high, two_thirds, 2 - series));
  const T series_low =
      multiply_add(square.high, split_polynomial<wide_log_terms<T>>(square.high), series_error);

  const T whole = exponent * ln_2_high<T>;
  const T high = multiply_add(s, series, whole);
  const T errors = multiply_add(remainder, polynomial<wide_log_slope<T>>(s),
                                multiply_add(exponent, ln_2_low<T>, fused(s, series, whole - high)));
  return ordered_sum(high, multiply_add(s, series_low, errors));
}

}  // namespace ufunc::detail::math
