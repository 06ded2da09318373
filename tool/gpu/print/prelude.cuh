// What printed functions need around them. This text is compiled by NVRTC, and by the tests for the host.
namespace ufunc_prelude {

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using i128 = __int128;
using pointer = u8*;

struct context {
  pointer state;
  bool is_general;
  int status = 0;  // first_stop + a stop's code, once there is one
  i64 stack_top = 0;
  pointer own = nullptr;  // the variables of which each element has its own
};

#define UFUNC_INLINE static __device__ __forceinline__

// Memory is read and written as whatever type the instruction had. Neither compiler may assume otherwise:
// NVRTC does not, and the tests pass -fno-strict-aliasing.
template <int Bytes>
struct word_of;
template <>
struct word_of<1> {
  using type = u8;
};
template <>
struct word_of<2> {
  using type = u16;
};
template <>
struct word_of<4> {
  using type = u32;
};
template <>
struct word_of<8> {
  using type = u64;
};
template <>
struct word_of<16> {
  using type = u128;
};

template <class To, class From>
UFUNC_INLINE To bit_cast(From value) {
  To result;
  memcpy(&result, &value, sizeof result);
  return result;
}

template <class T, int Alignment = sizeof(T), int Bytes = sizeof(T)>
UFUNC_INLINE T load(const u8* from) {
  if constexpr (Alignment >= Bytes && Bytes == sizeof(T)) {
    UFUNC_CHECK_ACCESS(from, Bytes);
    return *reinterpret_cast<const T*>(from);
  } else {
    constexpr int step = (Alignment | Bytes) & -(Alignment | Bytes);
    using whole = typename word_of<sizeof(T)>::type;
    whole bits = 0;
#pragma unroll
    for (int at = 0; at < Bytes; at += step)
      bits |= whole(load<typename word_of<step>::type>(from + at)) << 8 * at;
    return bit_cast<T>(bits);
  }
}

template <class T>
struct same {
  using type = T;
};

template <class T, int Alignment = sizeof(T), int Bytes = sizeof(T)>
UFUNC_INLINE void store(u8* to, typename same<T>::type value) {
  if constexpr (Alignment >= Bytes && Bytes == sizeof(T)) {
    UFUNC_CHECK_ACCESS(to, Bytes);
    *reinterpret_cast<T*>(to) = value;
  } else {
    constexpr int step = (Alignment | Bytes) & -(Alignment | Bytes);
    using part = typename word_of<step>::type;
    const auto bits = bit_cast<typename word_of<sizeof(T)>::type>(value);
#pragma unroll
    for (int at = 0; at < Bytes; at += step) store<part>(to + at, part(bits >> 8 * at));
  }
}

template <class Word>
UFUNC_INLINE void copy_bytes(u8* to, const u8* from, u64 bytes) {
  const u64 whole = bytes / sizeof(Word) * sizeof(Word);
  for (u64 at = 0; at < whole; at += sizeof(Word)) store<Word>(to + at, load<Word>(from + at));
  for (u64 at = whole; at < bytes; ++at) store<u8>(to + at, load<u8>(from + at));
}

template <class Word>
UFUNC_INLINE void move_bytes(u8* to, const u8* from, u64 bytes) {
  if (to <= from) return copy_bytes<Word>(to, from, bytes);
  const u64 whole = bytes / sizeof(Word) * sizeof(Word);
  for (u64 at = bytes; at > whole; --at) store<u8>(to + at - 1, load<u8>(from + at - 1));
  for (u64 at = whole; at > 0; at -= sizeof(Word))
    store<Word>(to + at - sizeof(Word), load<Word>(from + at - sizeof(Word)));
}

template <class Word>
UFUNC_INLINE void set_bytes(u8* to, u8 value, u64 bytes) {
  const u64 whole = bytes / sizeof(Word) * sizeof(Word);
  for (u64 at = 0; at < whole; at += sizeof(Word)) store<Word>(to + at, Word(value * 0x0101010101010101ull));
  for (u64 at = whole; at < bytes; ++at) store<u8>(to + at, value);
}

UFUNC_INLINE i64 stack_position() {
  volatile u8 probe = 0;
#ifdef __CUDA_ARCH__
  return i64(&probe);
#else
  return i64(&probe) / 16;  // the tests do not optimise, so their frames are far larger
#endif
}

UFUNC_INLINE u128 make_u128(u64 high, u64 low) { return u128(high) << 64 | low; }

template <class T, int Bits, class From>
UFUNC_INLINE T low_bits(From value) {
  return T(value) & T(T(~T(0)) >> (8 * sizeof(T) - Bits));
}

template <class Signed, int Bits, class From>
UFUNC_INLINE Signed sign_extend(From value) {
  constexpr int spare = 8 * sizeof(Signed) - Bits;
  return Signed(typename word_of<sizeof(Signed)>::type(value) << spare) >> spare;
}

// Integers of `Bits` bits, held in a T of 32 or more.
template <class T, int Bits>
struct integer {
  static constexpr int spare = 8 * sizeof(T) - Bits;
  UFUNC_INLINE T all() { return T(~T(0)) >> spare; }
  UFUNC_INLINE T sign() { return T(1) << (Bits - 1); }
  UFUNC_INLINE u64 high(T x) { return sizeof(T) > 8 ? u64(u128(x) >> 64) : 0; }
  UFUNC_INLINE T magnitude(T x) { return x & sign() ? (0 - x) & all() : x; }

  UFUNC_INLINE T count_ones(T x) {
    return sizeof(T) == 4 ? __popc(u32(x)) : __popcll(u64(x)) + __popcll(high(x));
  }
  UFUNC_INLINE T leading_zeros(T x) {
    if (sizeof(T) == 4) return __clz(int(x)) - spare;
    return (high(x) != 0 ? __clzll(i64(high(x))) : __clzll(i64(x)) + (sizeof(T) > 8 ? 64 : 0)) - spare;
  }
  UFUNC_INLINE T trailing_zeros(T x) { return count_ones(~x & (x - 1) & all()); }
  UFUNC_INLINE T reverse_groups(T x, int width) {
    T result = 0;
#pragma unroll
    for (int at = 0; at < Bits; at += width) result = result << width | (x >> at & ((1 << width) - 1));
    return result;
  }
  UFUNC_INLINE T reverse_bytes(T x) { return reverse_groups(x, 8); }
  UFUNC_INLINE T reverse_bits(T x) { return reverse_groups(x, 1); }
  UFUNC_INLINE T funnel_left(T a, T b, T by) {
    return by % Bits == 0 ? a : (a << by % Bits | b >> (Bits - by % Bits)) & all();
  }
  UFUNC_INLINE T funnel_right(T a, T b, T by) {
    return by % Bits == 0 ? b : funnel_left(a, b, Bits - by % Bits);
  }

  UFUNC_INLINE bool add_overflows(T a, T b) { return a > all() - b; }
  UFUNC_INLINE bool subtract_overflows(T a, T b) { return a < b; }
  UFUNC_INLINE bool exceeds(T a, T b, T limit) {
    if constexpr (sizeof(T) == 4) return u64(a) * b > limit;
    if constexpr (sizeof(T) == 8) return u128(a) * b > limit;
    return b != 0 && a > limit / b;
  }
  UFUNC_INLINE bool multiply_overflows(T a, T b) { return exceeds(a, b, all()); }
  UFUNC_INLINE bool signed_add_overflows(T a, T b) { return (~(a ^ b) & (a ^ (a + b)) & sign()) != 0; }
  UFUNC_INLINE bool signed_subtract_overflows(T a, T b) { return ((a ^ b) & (a ^ (a - b)) & sign()) != 0; }
  UFUNC_INLINE bool signed_multiply_overflows(T a, T b) {
    return exceeds(magnitude(a), magnitude(b), sign() - ((a ^ b) & sign() ? 0 : 1));
  }

  UFUNC_INLINE T saturating_add(T a, T b) {
    if constexpr (spare > 0) return a + b < all() ? a + b : all();
    return add_overflows(a, b) ? all() : a + b;
  }
  UFUNC_INLINE T saturating_subtract(T a, T b) { return a < b ? 0 : a - b; }
  UFUNC_INLINE T limit_for(T a) { return a & sign() ? sign() : sign() - 1; }
  UFUNC_INLINE T saturating_signed_add(T a, T b) {
    return signed_add_overflows(a, b) ? limit_for(a) : (a + b) & all();
  }
  UFUNC_INLINE T saturating_signed_subtract(T a, T b) {
    return signed_subtract_overflows(a, b) ? limit_for(a) : (a - b) & all();
  }
};

template <class T>
UFUNC_INLINE bool is_negative(T x) {
  return bit_cast<typename word_of<sizeof(T)>::type>(x) >> (8 * sizeof(T) - 1);
}

// The bits of `classes` are LLVM's: two NaNs, then from negative infinity up to positive infinity.
template <class T>
UFUNC_INLINE bool is_in_class(T x, u32 classes, T least_normal) {
  if (x != x) return (classes & 3) != 0;
  const T size = is_negative(x) ? -x : x;
  const int rank = size == 0 ? 0 : size < least_normal ? 1 : size - size == 0 ? 2 : 3;
  return (classes >> (is_negative(x) ? 5 - rank : 6 + rank) & 1) != 0;
}

template <class T>
UFUNC_INLINE T least_or_nan(T a, T b) {
  return a != a || a < b || (a == b && is_negative(a)) ? a : b;
}
template <class T>
UFUNC_INLINE T greatest_or_nan(T a, T b) {
  return -least_or_nan(-a, -b);
}

template <class T>
UFUNC_INLINE T whole_power(T base, u32 power) {
  T result = 1;
  for (u32 left = i32(power) < 0 ? 0 - power : power; left != 0; left /= 2, base *= base) {
    if (left % 2 == 1) result *= base;
  }
  return i32(power) < 0 ? 1 / result : result;
}

template <class T>
UFUNC_INLINE T fraction_of(T x) {
  int exponent;
  return frexp(x, &exponent);
}
template <class T>
UFUNC_INLINE int exponent_of(T x) {
  int exponent;
  frexp(x, &exponent);
  return exponent;
}
template <class T>
UFUNC_INLINE T next_toward(T x, double goal) {
  return x == goal || goal != goal ? T(goal)
                                   : nextafter(x, T(bit_cast<float>(x < goal ? 0x7f800000u : 0xff800000u)));
}

// CUDA gives NaN for a negative order. The result is that of the positive one, with the other sign if it is
// odd.
#define UFUNC_ANY_ORDER(name, cuda_name, T)                    \
  UFUNC_INLINE T any_order_##name(int order, T x) {            \
    const T result = cuda_name(order < 0 ? -order : order, x); \
    return order < 0 && order % 2 != 0 ? -result : result;     \
  }
UFUNC_ANY_ORDER(jn, jnf, float)
UFUNC_ANY_ORDER(jn, jn, double)
UFUNC_ANY_ORDER(yn, ynf, float)
UFUNC_ANY_ORDER(yn, yn, double)

// In memory a long double keeps the host's format, so that elements, captures and tables are read rightly.
// The tool defines this macro before the prelude.
#if UFUNC_LONG_DOUBLE_BITS == 80
UFUNC_INLINE u128 long_double_bits(double x) {
  const u64 sign = is_negative(x) ? 0x8000 : 0;
  if (x == 0) return make_u128(sign, 0);
  if (x - x != 0) return make_u128(sign | 0x7fff, x != x ? 3ull << 62 : 1ull << 63);
  return make_u128(sign | u64(exponent_of(x) + 16382), u64(fabs(fraction_of(x)) * 0x1p64));
}
UFUNC_INLINE double long_double_from_bits(u128 bits) {
  const int exponent = int(bits >> 64) & 0x7fff;
  const double size = exponent == 0x7fff
                          ? bit_cast<double>(u64(bits) << 1 == 0 ? 0x7ffull << 52 : 0xfffull << 51)
                          : ldexp(double(u64(bits)), exponent - 16383 - 63);
  return (bits >> 79 & 1) != 0 ? -size : size;
}
#else
// IEEE's binary128: a sign, 15 bits of exponent, and 112 of fraction after a leading one that is not stored.
UFUNC_INLINE u128 long_double_bits(double x) {
  const u64 sign = is_negative(x) ? 1ull << 63 : 0;
  if (x == 0) return make_u128(sign, 0);
  if (x - x != 0) return make_u128(sign | 0x7fffull << 48 | (x != x ? 1ull << 47 : 0), 0);
  const u64 fraction = u64(fabs(fraction_of(x)) * 0x1p64) << 1;
  return make_u128(sign | u64(exponent_of(x) + 16382) << 48 | fraction >> 16, fraction << 48);
}
UFUNC_INLINE double long_double_from_bits(u128 bits) {
  const int exponent = int(bits >> 112) & 0x7fff;
  // The last bit stands for all those that are dropped, so that a near tie is not rounded as a tie.
  const u64 fraction = u64(bits >> 49) << 1 >> 1 | (u64(bits) << 15 != 0 ? 1 : 0);
  const double size = exponent == 0x7fff ? bit_cast<double>(fraction == 0 ? 0x7ffull << 52 : 0xfffull << 51)
                                         : ldexp(double(1ull << 63 | fraction), exponent - 16383 - 63);
  return bits >> 127 != 0 ? -size : size;
}
#endif
UFUNC_INLINE double long_double_modf(double x, u8* whole) {
  double part;
  const double fraction = modf(x, &part);
  store<u128, 16, UFUNC_LONG_DOUBLE_BITS / 8>(whole, long_double_bits(part));
  return fraction;
}
UFUNC_INLINE void long_double_sincos(double x, u8* sine, u8* cosine) {
  store<u128, 16, UFUNC_LONG_DOUBLE_BITS / 8>(sine, long_double_bits(sin(x)));
  store<u128, 16, UFUNC_LONG_DOUBLE_BITS / 8>(cosine, long_double_bits(cos(x)));
}

#ifdef __CUDA_ARCH__
#define UFUNC_PTX(name, Result, Parameter, instruction, result_kind, parameter_kind) \
  UFUNC_INLINE Result name(Parameter x) {                                            \
    Result result;                                                                   \
    asm(instruction " %0, %1;" : result_kind(result) : parameter_kind(x));           \
    return result;                                                                   \
  }
UFUNC_PTX(half_bits, u16, float, "cvt.rn.f16.f32", "=h", "f")
UFUNC_PTX(half_bits, u16, double, "cvt.rn.f16.f64", "=h", "d")
UFUNC_PTX(half_from_bits, float, u16, "cvt.f32.f16", "=f", "h")
UFUNC_PTX(fast_sqrt, float, float, "sqrt.approx.ftz.f32", "=f", "f")
UFUNC_PTX(fast_exp2, float, float, "ex2.approx.ftz.f32", "=f", "f")
UFUNC_PTX(fast_log2, float, float, "lg2.approx.ftz.f32", "=f", "f")
UFUNC_PTX(fast_reciprocal, float, float, "rcp.approx.ftz.f32", "=f", "f")
UFUNC_PTX(fast_reciprocal_root, float, float, "rsqrt.approx.ftz.f32", "=f", "f")
UFUNC_INLINE double reciprocal_root(double x) { return rsqrt(x); }
static __device__ __noinline__ float one_over_any_root(float x) { return 1 / sqrtf(x); }
// Each of the two operations is correctly rounded by one step of Newton's method. One test of the range
// serves both.
UFUNC_INLINE float one_over_root(float x) {
  if (__builtin_expect(bit_cast<u32>(x) - 0x0d000000 > 0x727fffff, 0)) return one_over_any_root(x);
  const float estimate = fast_reciprocal_root(x);
  const float rough = x * estimate;
  const float root = fmaf(fmaf(-rough, rough, x), estimate * 0.5F, rough);
  const float reciprocal = fast_reciprocal(root);
  return fmaf(reciprocal, fmaf(-reciprocal, root, 1), reciprocal);
}
UFUNC_INLINE float fast_sin(float x) { return __sinf(x); }
UFUNC_INLINE float fast_cos(float x) { return __cosf(x); }
#else
template <class T>
UFUNC_INLINE u16 half_bits(T x) {
  return bit_cast<u16>(_Float16(x));
}
UFUNC_INLINE float half_from_bits(u16 bits) { return bit_cast<_Float16>(bits); }
UFUNC_INLINE float fast_sqrt(float x) { return sqrtf(x); }
UFUNC_INLINE float fast_exp2(float x) { return exp2f(x); }
UFUNC_INLINE float fast_log2(float x) { return log2f(x); }
UFUNC_INLINE float fast_reciprocal(float x) { return 1 / x; }
UFUNC_INLINE float fast_reciprocal_root(float x) { return 1 / sqrtf(x); }
UFUNC_INLINE double reciprocal_root(double x) { return 1 / sqrt(x); }
UFUNC_INLINE float one_over_root(float x) { return 1 / sqrtf(x); }
UFUNC_INLINE float fast_sin(float x) { return sinf(x); }
UFUNC_INLINE float fast_cos(float x) { return cosf(x); }
#endif

// `a / b`, by the steps of CUDA's own division, but with no branch, so that many quotients can share the
// steps that depend on `b` alone. It clears the flag if a step might overflow or lose bits to underflow.
UFUNC_INLINE float quick_quotient(float a, float b, u8* is_sure) {
  const float estimate = fast_reciprocal(b);
  const float reciprocal = fmaf(estimate, fmaf(estimate, -b, 1), estimate);
  const float rough = a * reciprocal;
  // A zero comes out with the right sign only if `b` is positive. Subtracting 1 then makes its magnitude wrap
  // around, and pass the test.
  const u32 magnitude = 2 * bit_cast<u32>(a) - (b > 0 ? 1 : 0);
  *is_sure &= (fabsf(b) >= 0x1p-40F) & (fabsf(b) <= 0x1p40F) & (fabsf(a) <= 0x1p75F) &
              (magnitude >= 2 * bit_cast<u32>(0x1p-75F));
  return fmaf(-reciprocal, fmaf(rough, b, -a), rough);
}

// A type that is computed in another. It keeps its own bits as well, because a union may be carrying some
// other member in it. The compiler drops whichever of the two is not used.
template <class Number, class Bits, int Width>
struct emulated_float {
  Number number;
  Bits bits;

  template <class T>
  UFUNC_INLINE emulated_float nearest(T x) {
    if constexpr (Width == 16) return from_bits(half_bits(x));
    if constexpr (Width > 16) return {x, long_double_bits(x)};
  }
  UFUNC_INLINE emulated_float from_bits(Bits given) {
    if constexpr (Width == 16) return {half_from_bits(given), given};
    if constexpr (Width > 16) return {long_double_from_bits(given), given};
  }

  UFUNC_INLINE Bits sign_bit() { return Bits(Bits(1) << (Width - 1)); }
  __device__ __forceinline__ emulated_float operator-() const { return {-number, Bits(bits ^ sign_bit())}; }
  UFUNC_INLINE emulated_float fabs(emulated_float x) {
    return {::fabs(x.number), Bits(x.bits & ~sign_bit())};
  }
  UFUNC_INLINE emulated_float copysign(emulated_float x, emulated_float sign) {
    const bool has_minus = Width == 16 ? (sign.bits & sign_bit()) != 0 : is_negative(sign.number);
    return has_minus ? -fabs(x) : fabs(x);
  }
};
using half_float = emulated_float<float, u16, 16>;
using long_double = emulated_float<double, u128, UFUNC_LONG_DOUBLE_BITS>;

UFUNC_INLINE float fast_divide(float a, float b) { return a * fast_reciprocal(b); }
UFUNC_INLINE float fast_tan(float x) { return fast_divide(fast_sin(x), fast_cos(x)); }
UFUNC_INLINE float fast_exp(float x) { return fast_exp2(x * 1.442695041f); }
UFUNC_INLINE float fast_exp10(float x) { return fast_exp2(x * 3.321928095f); }
UFUNC_INLINE float fast_log(float x) { return fast_log2(x) * 0.6931471806f; }
UFUNC_INLINE float fast_log10(float x) { return fast_log2(x) * 0.3010299957f; }
// The short form is wrong, not merely inexact, for a base that is not positive.
UFUNC_INLINE float fast_pow(float x, float y) {
  return x > 0x1p-126f ? fast_exp2(y * fast_log2(x)) : powf(x, y);
}

// Highest power first.
template <class... Rest>
UFUNC_INLINE float polynomial(float x, float sum, Rest... rest) {
  return ((sum = fmaf(sum, x, rest)), ...);
}

// CUDA's erfcf is no more accurate, and takes a third more instructions. With a = |x| and t = 1 / (a + 2),
// erfc(a) is exp(-a^2) times t times a gentle function of t. Both polynomials are minimax fits.
UFUNC_INLINE float short_erfc(float x) {
  const float a = fabsf(x) > 10.1f ? 10.1f : fabsf(x);  // where the result has become 0
  const float t = fast_reciprocal(a + 2);
  constexpr float low = 0x1p-32f;  // made up for in `scale`, which so is never subnormal
  const float gentle =
      t * polynomial(fmaf(t, -4, 1), low * -4.5429682e-5f, low * -5.296228e-4f, low * -7.3064567e-4f,
                     low * 3.0425512e-3f, low * 6.438491e-3f, low * -0.02150233f, low * -0.036436804f,
                     low * 0.2794714f, low * -0.68716085f, low * 1.0215827f);

  // -a^2 is power * ln 2 + rest. The sum rounds `power` to a whole number, and leaves it in the low bits.
  constexpr float rounder = 0x1.8p23f + 127 + 32;
  const float biased = fmaf(a * a, -1.442695f, rounder);
  const float power = biased - rounder;
  const float scale = bit_cast<float>(bit_cast<u32>(biased) << 23);
  float rest = fmaf(power, -1.4286068e-6f, fmaf(-a, a, power * -0.69314575f));
  // The relative error of t, times about how much `gentle` magnifies it.
  rest = fmaf(fmaf(-a, t, fmaf(t, -2, 1)), fmaf(t, 2.653f, 0.985f), rest);
  const float growth =
      rest * polynomial(rest, 1.3819512e-3f, 8.3686905e-3f, 0.04166828f, 0.16666521f, 0.49999994f, 1.0f);
  const float tail = fmaf(gentle, growth, gentle) * scale;
  return x < 0 ? 2 - tail : tail;
}

}  // namespace ufunc_prelude
