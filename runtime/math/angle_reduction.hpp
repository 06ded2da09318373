// Takes the nearest multiple of pi, or of pi / 2, from an angle of any size. No float or double is nearer to
// a multiple of pi / 2 than 2^-30 or 2^-61, so that many leading bits may cancel.
#pragma once

#include "basics.hpp"
#include "fits/trigonometric.hpp"

namespace ufunc::detail::math {

// Up to this size, three parts of pi are enough and a rounded quotient finds the multiple.
template <class T>
constexpr T largest_ordinary_angle = is_float<T> ? T{0x1p17} : T{0x1p32};

template <class T>
struct reduced_angle {
  pair<T> rest;
  bits_of<T> parity;  // the sign bit if the multiple is odd, and otherwise zero
};

UFUNC_MATH_INLINE unsigned upper_product(unsigned a, unsigned b) {
  return static_cast<unsigned>((static_cast<unsigned long long>(a) * b) >> 32);
}

// `a` has at most 53 bits. No vector unit has a product of 128 bits.
UFUNC_MATH_INLINE unsigned long long upper_product(unsigned long long a, unsigned long long b) {
  constexpr unsigned long long half = 0xFFFFFFFF;
  const unsigned long long cross = (a & half) * (b >> 32);
  const unsigned long long middle =
      (cross & half) + (a >> 32) * (b & half) + (((a & half) * (b & half)) >> 32);
  return (a >> 32) * (b >> 32) + (cross >> 32) + (middle >> 32);
}

// This is Payne and Hanek's method. The angle is an integer times a power of two, so the early bits of 1 / pi
// add only even numbers to the quotient, and three words from there on give its parity and its fraction. The
// period is pi / Divisor. The angle is taken to be positive, and an infinite one leaves NaN. With
// `FromMidpoint` the multiple is rounded down, and the rest is measured from half a period above it.
template <unsigned Divisor, bool FromMidpoint, class T>
UFUNC_MATH_INLINE reduced_angle<T> reduce_huge_angle(T angle) {
  using word = bits_of<T>;
  constexpr unsigned width = 8 * sizeof(T);
  constexpr unsigned digits = format<T>::fraction_bits;
  constexpr word fraction_mask = (word{1} << digits) - 1;
  const word bits = to_bits(fabs(angle));
  const word integer = (bits & fraction_mask) | (fraction_mask + 1);

  const word position = (bits >> digits) + Divisor / 2 + width - 1 - digits - format<T>::bias;
  const word* words = inverse_pi_words<word> + position / width;
  const word shift = position % width;
  const word first = (words[0] << shift) | (words[1] >> 1 >> (width - 1 - shift));
  const word second = (words[1] << shift) | (words[2] >> 1 >> (width - 1 - shift));
  const word third = (words[2] << shift) | (words[3] >> 1 >> (width - 1 - shift));

  // The top bit of these two words is the units bit of the quotient.
  const word from_third = upper_product(integer, third);
  const word lower = integer * second + from_third;
  const word upper = integer * first + upper_product(integer, second) + (lower < from_third ? 1 : 0) +
                     (FromMidpoint ? 0 : sign_bit<T> / 2);

  // The fraction becomes three numbers, each of which is put behind a leading one that is then taken away.
  constexpr unsigned spare = width - 1 - digits;
  constexpr T unit = T{1} / (fraction_mask + 1);
  const word middle_bits = (upper << (digits - spare)) | (lower >> (2 * spare + 1));
  const T top = from_bits<T>(to_bits(T{1}) | ((upper >> spare) & fraction_mask)) - T{1.5};
  const T middle = from_bits<T>(to_bits(unit) | (middle_bits & fraction_mask)) - unit;
  const T bottom =
      from_bits<T>(to_bits(unit * unit) | ((lower << (digits - 2 * spare - 1)) & fraction_mask)) -
      unit * unit;
  const pair<T> fraction = ordered_sum(top, middle);

  constexpr T period = half_turn_parts<T>[0] / Divisor;
  constexpr T period_rest = half_turn_parts<T>[1] / Divisor;
  const pair<T> product = exact_product(fraction.high, period);
  const T low =
      multiply_add(fraction.low + bottom, period, multiply_add(fraction.high, period_rest, product.low));
  // NOLINTNEXTLINE(misc-redundant-expression): the difference is NaN for an infinite angle
  return {ordered_sum(product.high, low + (angle - angle)), upper & sign_bit<T>};
}

template <class T>
UFUNC_MATH_INLINE bits_of<T> parity_of(T shifted) {
  return to_bits(shifted) << (8 * sizeof(T) - 1);
}

// The first step is exact, and so is the second wherever the third changes much.
template <class T>
UFUNC_MATH_INLINE T minus_half_turns(T angle, T count) {
  const T rest = fused(-count, half_turn_parts<T>[0], angle);
  return fused(-count, half_turn_parts<T>[2], fused(-count, half_turn_parts<T>[1], rest));
}

// Returns the angle between about -pi / 2 and pi / 2 that has the same sine as x.
template <class T>
UFUNC_MATH_INLINE T reduce_for_sine(T x) {
  const T shifted = multiply_add(x, half_turns_per_radian<T>, rounder<T>);
  T reduced = flip_sign(minus_half_turns(x, shifted - rounder<T>), parity_of(shifted));
  if (UFUNC_MATH_RARELY(fabs(x) > largest_ordinary_angle<T>)) {
    const reduced_angle<T> huge = reduce_huge_angle<1, false>(x);
    reduced = flip_sign(huge.rest.high, huge.parity ^ sign_of(x));
  }
  return reduced;
}

// Returns the angle between about -pi / 2 and pi / 2 whose sine is the cosine of x.
template <class T>
UFUNC_MATH_INLINE T reduce_for_cosine(T x) {
  // Numbers from `whole` up are integers, so the sum rounds the quotient down. Only a quotient near zero
  // leaves the sum below it.
  constexpr T whole = bits_of<T>{1} << format<T>::fraction_bits;
  constexpr T offset = whole - T{0.5};
  const T sum = multiply_add(fabs(x), half_turns_per_radian<T>, offset);
  const T shifted = sum > whole ? sum : whole;
  T reduced = flip_sign(minus_half_turns(-fabs(x), offset - shifted), parity_of(shifted));
  if (UFUNC_MATH_RARELY(fabs(x) > largest_ordinary_angle<T>)) {
    const reduced_angle<T> huge = reduce_huge_angle<1, true>(x);
    reduced = flip_sign(-huge.rest.high, huge.parity);
  }
  return reduced;
}

// Takes a multiple of pi / 2. A tangent magnifies the error of the rest, which therefore has a low part.
template <class T>
UFUNC_MATH_INLINE reduced_angle<T> reduce_for_tangent(T x) {
  const T shifted = multiply_add(x, 2 * half_turns_per_radian<T>, rounder<T>);
  const T count = shifted - rounder<T>;
  const T first = fused(-count, half_turn_parts<T>[0] / 2, x);
  // The product is rounded on its own, so that `second - first` is exact even when nearly all cancels.
  const T second = first - count * (half_turn_parts<T>[1] / 2);
  const T excess =
      multiply_add(count, half_turn_parts<T>[2] / 2, fused(count, half_turn_parts<T>[1] / 2, second - first));
  const T high = second - excess;
  reduced_angle<T> reduced{{high, (second - high) - excess}, parity_of(shifted)};
  if (UFUNC_MATH_RARELY(fabs(x) > largest_ordinary_angle<T>)) {
    const reduced_angle<T> huge = reduce_huge_angle<2, false>(x);
    reduced = {{flip_sign(huge.rest.high, sign_of(x)), flip_sign(huge.rest.low, sign_of(x))}, huge.parity};
  }
  return reduced;
}

}  // namespace ufunc::detail::math
