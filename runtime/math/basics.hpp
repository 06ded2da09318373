// What all the math functions are built from. The library is plain scalar C++ that includes no system header.
// It uses only operations whose results IEEE 754 fixes, so every target that has a fused multiply-add gives
// the same bits. It must be compiled with -ffp-contract=off, and UFUNC_MATH_UNFUSED is defined for a CPU that
// has none.
#pragma once

#ifndef UFUNC_MATH_INLINE
#define UFUNC_MATH_INLINE [[gnu::always_inline]] inline
#endif
// A marked branch stays a branch in vector code, which skips it unless some lane takes it.
#define UFUNC_MATH_RARELY(condition) __builtin_expect(static_cast<bool>(condition), 0)

namespace ufunc::detail::math {

template <class T>
struct format;

template <>
struct format<float> {
  using bits = unsigned;
  using signed_bits = int;
  static constexpr int fraction_bits = 23;
  static constexpr int bias = 127;
  static constexpr float least_normal = 0x1p-126F;
};

template <>
struct format<double> {
  using bits = unsigned long long;
  using signed_bits = long long;
  static constexpr int fraction_bits = 52;
  static constexpr int bias = 1023;
  static constexpr double least_normal = 0x1p-1022;
};

template <class T>
using bits_of = typename format<T>::bits;
template <class T>
using signed_bits_of = typename format<T>::signed_bits;

template <class T>
constexpr bool is_float = sizeof(T) == sizeof(float);
template <class T>
constexpr T infinity = static_cast<T>(__builtin_inf());
template <class T>
constexpr T largest_finite = is_float<T> ? static_cast<T>(__FLT_MAX__) : static_cast<T>(__DBL_MAX__);
template <class T>
constexpr T not_a_number = static_cast<T>(__builtin_nan(""));
template <class T>
constexpr bits_of<T> sign_bit = bits_of<T>{1} << (8 * sizeof(T) - 1);
// A sum with this is rounded to an integer, which its low bits then hold in two's complement.
template <class T>
constexpr T rounder = T{3} * (bits_of<T>{1} << (format<T>::fraction_bits - 1));

template <class T>
UFUNC_MATH_INLINE bits_of<T> to_bits(T x) {
  return __builtin_bit_cast(bits_of<T>, x);
}

template <class T>
UFUNC_MATH_INLINE T from_bits(bits_of<T> bits) {
  return __builtin_bit_cast(T, bits);
}

// The exponent must be that of a normal number.
template <class T>
UFUNC_MATH_INLINE T power_of_two(signed_bits_of<T> exponent) {
  return from_bits<T>(static_cast<bits_of<T>>(exponent + format<T>::bias) << format<T>::fraction_bits);
}

UFUNC_MATH_INLINE float fabs(float x) { return __builtin_fabsf(x); }
UFUNC_MATH_INLINE double fabs(double x) { return __builtin_fabs(x); }
UFUNC_MATH_INLINE float sqrt(float x) { return __builtin_sqrtf(x); }
UFUNC_MATH_INLINE double sqrt(double x) { return __builtin_sqrt(x); }
UFUNC_MATH_INLINE float copysign(float size, float sign) { return __builtin_copysignf(size, sign); }
UFUNC_MATH_INLINE double copysign(double size, double sign) { return __builtin_copysign(size, sign); }
UFUNC_MATH_INLINE float trunc(float x) { return __builtin_truncf(x); }
UFUNC_MATH_INLINE double trunc(double x) { return __builtin_trunc(x); }

template <class T>
UFUNC_MATH_INLINE bits_of<T> sign_of(T x) {
  return to_bits(x) & sign_bit<T>;
}

// `sign` is the sign bit or zero.
template <class T>
UFUNC_MATH_INLINE T flip_sign(T x, bits_of<T> sign) {
  return from_bits<T>(to_bits(x) ^ sign);
}

// A number of twice the precision, as a sum whose low part is much the smaller.
template <class T>
struct pair {
  T high;
  T low;
};

template <class T>
UFUNC_MATH_INLINE pair<T> exact_sum(T a, T b) {
  const T sum = a + b;
  const T from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}

// This is quicker than exact_sum. `large` must be zero, or have an exponent that is not below that of
// `small`.
template <class T>
UFUNC_MATH_INLINE pair<T> ordered_sum(T large, T small) {
  const T sum = large + small;
  return {sum, small - (sum - large)};
}

// multiply_add is for sums that bear a second rounding, such as a polynomial's. `fused` is for those that
// rely on the exact product. Without the instruction it is slower, and a double's operands and product must
// be finite.
#ifndef UFUNC_MATH_UNFUSED
UFUNC_MATH_INLINE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
UFUNC_MATH_INLINE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class T>
UFUNC_MATH_INLINE T multiply_add(T a, T b, T c) {
  return fused(a, b, c);
}
#else
UFUNC_MATH_INLINE float fused(float a, float b, float c) {
  return static_cast<float>(double{a} * double{b} + double{c});
}

// Each part has at most 26 bits, so products of parts are exact.
UFUNC_MATH_INLINE pair<double> halves(double x) {
  const auto high = from_bits<double>((to_bits(x) + (1ULL << 26)) & ~((1ULL << 27) - 1));
  return {high, x - high};
}

UFUNC_MATH_INLINE double fused(double a, double b, double c) {
  const pair<double> x = halves(a);
  const pair<double> y = halves(b);
  const double product = a * b;
  const double error = ((x.high * y.high - product) + x.high * y.low + x.low * y.high) + x.low * y.low;
  const pair<double> sum = exact_sum(product, c);
  return sum.high + (sum.low + error);
}

template <class T>
UFUNC_MATH_INLINE T multiply_add(T a, T b, T c) {
  return a * b + c;
}
#endif

template <class T>
UFUNC_MATH_INLINE pair<T> exact_product(T a, T b) {
  const T product = a * b;
  return {product, fused(a, b, -product)};
}

// The coefficients start with the constant one. Recursion leaves no loop and no array for a target to remove.
template <const auto& Coefficients, unsigned First = 0, unsigned Step = 1, class T>
UFUNC_MATH_INLINE T polynomial(T x) {
  constexpr T coefficient = Coefficients[First];
  if constexpr (First + Step >= sizeof(Coefficients) / sizeof(T)) {
    return coefficient;
  } else {
    return multiply_add(polynomial<Coefficients, First + Step, Step>(x), x, coefficient);
  }
}

// The same polynomial as two chains of half the length, which a CPU runs side by side.
template <const auto& Coefficients, class T>
UFUNC_MATH_INLINE T split_polynomial(T x) {
  const T square = x * x;
  return multiply_add(polynomial<Coefficients, 1, 2>(square), x, polynomial<Coefficients, 0, 2>(square));
}

// x^Exponent, where Exponent is a power of two.
template <unsigned Exponent, class T>
UFUNC_MATH_INLINE T repeated_square(T x) {
  if constexpr (Exponent == 1) {
    return x;
  } else {
    const T root = repeated_square<Exponent / 2>(x);
    return root * root;
  }
}

// The `Count` terms from `First` on, divided by x^First. `Count` is a power of two, and may reach past the
// end.
template <const auto& Coefficients, unsigned First, unsigned Count, class T>
UFUNC_MATH_INLINE T subtree(T x) {
  constexpr unsigned half = Count / 2;
  if constexpr (Count == 1) {
    constexpr T coefficient = Coefficients[First];
    return coefficient;
  } else if constexpr (First + half >= sizeof(Coefficients) / sizeof(T)) {
    return subtree<Coefficients, First, half>(x);
  } else {
    return multiply_add(subtree<Coefficients, First + half, half>(x), repeated_square<half>(x),
                        subtree<Coefficients, First, half>(x));
  }
}

// The same polynomial by Estrin's method, for one so long that a CPU would wait on two chains as well. The
// first `Chained` terms are added one by one, which rounds less, and the rest in groups of `Group`.
template <const auto& Coefficients, unsigned Chained, unsigned Group, unsigned First = 0, class T>
UFUNC_MATH_INLINE T tree_polynomial(T x) {
  constexpr unsigned count = First < Chained ? 1 : Group;
  const T group = subtree<Coefficients, First, count>(x);
  if constexpr (First + count >= sizeof(Coefficients) / sizeof(T)) {
    return group;
  } else {
    return multiply_add(tree_polynomial<Coefficients, Chained, Group, First + count>(x),
                        repeated_square<count>(x), group);
  }
}

}  // namespace ufunc::detail::math
