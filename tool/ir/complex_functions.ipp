// The functions of <complex.h>, and the compiler's own for complex arithmetic, in terms of the real ones. A
// GPU lacks them, and the C library's cannot run in vectors. ufuncc compiles this text for the host, so that
// the calling convention is the one that the user's code has.
#define REAL(name)                 \
  extern "C" double name(double);  \
  extern "C" float name##f(float); \
  static float name(float x) { return name##f(x); }
#define REAL_OF_TWO(name)                 \
  extern "C" double name(double, double); \
  extern "C" float name##f(float, float); \
  static float name(float x, float y) { return name##f(x, y); }

// clang-format off
REAL(exp) REAL(log) REAL(log1p) REAL(sin) REAL(cos) REAL(tan) REAL(sinh) REAL(cosh) REAL(asinh) REAL(sqrt) REAL(fabs)
REAL_OF_TWO(atan2) REAL_OF_TWO(hypot) REAL_OF_TWO(copysign)
extern "C" long double hypotl(long double, long double), atan2l(long double, long double);
// clang-format on

#define is_usual(condition) __builtin_expect(condition, 1)
#define is_rare(condition) __builtin_expect(condition, 0)

namespace {

float fma(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }

template <class T>
struct in_precision {
  struct complex {
    T re, im;
  };

  static constexpr bool is_float = sizeof(T) == sizeof(float);
  static constexpr T infinity = __builtin_inff();
  static constexpr T largest = is_float ? __FLT_MAX__ : __DBL_MAX__;
  static constexpr T least_normal = is_float ? __FLT_MIN__ : __DBL_MIN__;
  static constexpr T exp_limit = is_float ? 87 : 700;
  static constexpr T tanh_limit = is_float ? 10 : 22;          // from which on it rounds to 1
  static constexpr T root_scale = is_float ? 0x1p26 : 0x1p54;  // lifts any subnormal
  static constexpr T huge = is_float ? 0x1p28 : 0x1p60;        // beside which 1 is nothing
  static constexpr T tiny_distance = is_float ? 0x1p-40 : 0x1p-100;

  static T magnitude(T x) { return fabs(x); }
  static T with_sign(T x, T sign) { return copysign(x, sign); }
  static bool is_nan(T x) { return __builtin_isnan(x); }
  static bool is_infinite(T x) { return __builtin_isinf(x); }
  static bool is_finite(T x) { return __builtin_isfinite(x); }
  static bool is_infinite(complex z) { return is_infinite(z.re) || is_infinite(z.im); }
  static bool is_finite(complex z) { return is_finite(z.re) && is_finite(z.im); }
  static complex times_i(complex z) { return {-z.im, z.re}; }
  static complex over_i(complex z) { return {z.im, -z.re}; }

  // Of an infinity, only its direction; of anything else, its parts with NaN as zero.
  static complex direction(complex z) {
    const bool is_far = is_infinite(z);
    const auto part = [&](T x) {
      if (is_far) return with_sign(is_infinite(x) ? 1 : 0, x);
      return is_nan(x) ? with_sign(0, x) : x;
    };
    return {part(z.re), part(z.im)};
  }

  // C's annex G: an infinity times anything but zero is an infinity, whatever NaNs the formula makes.
  static complex product(complex a, complex b) {
    const complex plain{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    if (is_usual(!is_nan(plain.re) || !is_nan(plain.im))) return plain;
    const bool overflowed = is_infinite(a.re * b.re) || is_infinite(a.im * b.im) ||
                            is_infinite(a.re * b.im) || is_infinite(a.im * b.re);
    if (!is_infinite(a) && !is_infinite(b) && !overflowed) return plain;
    a = direction(a);
    b = direction(b);
    return {infinity * (a.re * b.re - a.im * b.im), infinity * (a.re * b.im + a.im * b.re)};
  }

  static complex repaired_quotient(complex plain, complex a, complex b) {
    if (is_usual(!is_nan(plain.re) || !is_nan(plain.im))) return plain;
    if (b.re == 0 && b.im == 0) return {with_sign(infinity, b.re) * a.re, with_sign(infinity, b.re) * a.im};
    const bool is_far = is_infinite(a) && is_finite(b);
    if (!is_far && !(is_infinite(b) && is_finite(a))) return plain;
    a = direction(a);
    b = direction(b);
    const T scale = is_far ? infinity : 0;
    return {scale * (a.re * b.re + a.im * b.im), scale * (a.im * b.re - a.re * b.im)};
  }

  // Smith's method, as libgcc's, so that the bits agree away from the ends of the range.
  static complex quotient(complex a, complex b) {
    const T larger = magnitude(b.re) < magnitude(b.im) ? magnitude(b.im) : magnitude(b.re);
    const bool is_small = larger < 0x1p-52 && magnitude(a.re) < 0x1p970 && magnitude(a.im) < 0x1p970;
    const T scale = larger >= largest / 2 ? T(0.5) : (is_small ? T(0x1p52) : 1);
    complex top{a.re * scale, a.im * scale};
    complex bottom{b.re * scale, b.im * scale};
    if (magnitude(b.re) < magnitude(b.im)) {
      top = over_i(top);
      bottom = over_i(bottom);
    }
    const T ratio = bottom.im / bottom.re;
    const T norm = bottom.im * ratio + bottom.re;
    const auto times_ratio = [&](T x) {
      return magnitude(ratio) > least_normal ? x * ratio : bottom.im * (x / bottom.re);
    };
    return repaired_quotient({(top.re + times_ratio(top.im)) / norm, (top.im - times_ratio(top.re)) / norm},
                             a, b);
  }

  // factor * e^x, which may be finite though e^x is not.
  static T scaled_exp(T factor, T x) {
    if (is_usual(x < exp_limit)) return factor * exp(x);
    const T half = exp(x < 2 * exp_limit ? x / 2 : exp_limit);
    return factor * half * half * exp(x < 2 * exp_limit ? 0 : x - 2 * exp_limit);
  }

  static complex exponential(complex z) {
    if (is_rare(z.im == 0)) return {exp(z.re), z.im};
    if (is_rare(is_infinite(z.re) && !is_finite(z.im)))
      return z.re < 0 ? complex{0, with_sign(0, z.im)} : complex{z.re, z.im - z.im};
    return {scaled_exp(cos(z.im), z.re), scaled_exp(sin(z.im), z.re)};
  }

  // x^2 + y^2 - 1, with the rounding errors of the squares put back.
  static T norm_less_one(T x, T y) {
    const T xx = x * x;
    const T yy = y * y;
    const T first = xx - 1;
    return (first + yy) + ((xx - (first + 1)) + fma(x, x, -xx) + fma(y, y, -yy));
  }

  static complex logarithm(complex z) {
    const T x = magnitude(z.re) < magnitude(z.im) ? magnitude(z.im) : magnitude(z.re);
    const T y = magnitude(z.re) < magnitude(z.im) ? magnitude(z.re) : magnitude(z.im);
    const T angle = atan2(z.im, z.re);
    if (x > T(0.5) && x < 2) return {log1p(norm_less_one(x, y)) / 2, angle};
    const T scale = x > largest / 2 ? T(0.5) : (x < least_normal ? root_scale : 1);
    return {log(hypot(x * scale, y * scale)) - (scale == 1 ? 0 : log(scale)), angle};
  }

  static complex root(complex z) {
    if (is_infinite(z.im)) return {infinity, z.im};
    if (z.re == 0 && z.im == 0) return {0, z.im};
    const T size = magnitude(z.re) + magnitude(z.im);
    const T scale = size > largest / 4 ? T(0.5) : (size < least_normal * 0x1p22F ? root_scale : 1);
    const T x = magnitude(z.re) * scale * scale;
    const T large = is_infinite(z.re) ? infinity : sqrt((x + hypot(x, z.im * scale * scale)) / 2) / scale;
    const T small = magnitude(z.im) / (2 * large);
    return z.re < 0 ? complex{small, with_sign(large, z.im)} : complex{large, with_sign(small, z.im)};
  }

  // Halving a subnormal first would round it, and halving a large result last would come too late.
  static T half_scaled_exp(T factor, T x) {
    const bool is_small = magnitude(factor) < 2 * least_normal;
    return scaled_exp(is_small ? factor : factor / 2, x) * (is_small ? T(0.5) : 1);
  }
  static T times_cosh(T factor, T x) {
    return is_usual(magnitude(x) < exp_limit) ? factor * cosh(x) : half_scaled_exp(factor, magnitude(x));
  }
  static T times_sinh(T factor, T x) {
    return is_usual(magnitude(x) < exp_limit) ? factor * sinh(x) : with_sign(1, x) * times_cosh(factor, x);
  }

  static complex hyperbolic_sine(complex z) {
    if (is_rare(z.im == 0)) return {sinh(z.re), z.im};
    if ((z.re == 0 || is_infinite(z.re)) && !is_finite(z.im)) return {z.re, z.im - z.im};
    return {times_sinh(cos(z.im), z.re), times_cosh(sin(z.im), z.re)};
  }

  static complex hyperbolic_cosine(complex z) {
    if (is_rare(z.im == 0)) return {cosh(z.re), z.im * with_sign(1, z.re)};
    if (z.re == 0 && !is_finite(z.im)) return {z.im - z.im, 0};
    if (is_rare(is_infinite(z.re) && !is_finite(z.im))) return {infinity, z.im - z.im};
    return {times_cosh(cos(z.im), z.re), times_sinh(sin(z.im), z.re)};
  }

  // This and the inverses follow Kahan, "Branch cuts for complex elementary functions" (1987).
  static complex hyperbolic_tangent(complex z) {
    if (is_rare(is_infinite(z.re) && !is_finite(z.im))) return {with_sign(1, z.re), with_sign(0, z.im)};
    if (magnitude(z.re) > tanh_limit && is_finite(z.im))
      return {with_sign(1, z.re), 4 * sin(z.im) * cos(z.im) * exp(-2 * magnitude(z.re))};
    if (is_nan(z.re) && z.im == 0) return z;
    if (is_rare(z.re == 0 && !is_finite(z.im))) return {z.re, z.im - z.im};
    const T tangent = tan(z.im);
    const T secant_squared = 1 + tangent * tangent;
    const T sine = sinh(z.re);
    const T divisor = 1 + secant_squared * sine * sine;
    return {secant_squared * sqrt(1 + sine * sine) * sine / divisor, tangent / divisor};
  }

  static bool is_huge(complex z) { return magnitude(z.re) > huge || magnitude(z.im) > huge; }
  static T log_of_twice(complex z) { return logarithm(z).re + T(0.6931471805599453094); }

  static complex arc_sine(complex z) {
    if (is_rare(z.re == 0 && is_nan(z.im))) return z;
    if (is_rare(is_huge(z))) return {atan2(z.re, magnitude(z.im)), with_sign(log_of_twice(z), z.im)};
    const complex a = root({1 - z.re, -z.im});
    const complex b = root({1 + z.re, z.im});
    return {atan2(z.re, a.re * b.re - a.im * b.im), asinh(a.re * b.im - a.im * b.re)};
  }

  static complex arc_cosine(complex z) {
    if (is_rare(is_huge(z))) return {atan2(magnitude(z.im), z.re), with_sign(log_of_twice(z), -z.im)};
    const complex a = root({1 - z.re, -z.im});
    const complex b = root({1 + z.re, z.im});
    return {2 * atan2(a.re, b.re), asinh(b.re * a.im - b.im * a.re)};
  }

  static complex area_cosine(complex z) {
    const complex angle = arc_cosine(z);
    return {magnitude(angle.im), with_sign(angle.re, z.im)};
  }

  static complex area_tangent(complex z) {
    const T x = magnitude(z.re);
    const T quarter_turn = with_sign(T(1.5707963267948966192), z.im);
    if (is_infinite(z) || (z.re == 0 && is_nan(z.im)))
      return {with_sign(0, z.re), is_nan(z.im) ? z.im : quarter_turn};
    if (is_rare(is_huge(z))) return {z.re / hypot(x, z.im) / hypot(x, z.im), quarter_turn};
    const T distance = hypot(1 - x, z.im);
    const T real = distance < tiny_distance ? (T(0.6931471805599453094) - log(distance)) / 2
                                            : log1p(4 * x / distance / distance) / 4;
    return {with_sign(real, z.re), atan2(2 * z.im, (1 - x) * (1 + x) - z.im * z.im) / 2};
  }

  static complex projection(complex z) { return is_infinite(z) ? complex{infinity, with_sign(0, z.im)} : z; }

  template <class Given>
  static complex from(Given z) {
    return {static_cast<T>(__real__ z), static_cast<T>(__imag__ z)};
  }
};

using wide = in_precision<double>;

// The squares of floats cannot overflow as doubles. libgcc divides them so too.
wide::complex quotient_of_floats(wide::complex a, wide::complex b) {
  const double norm = b.re * b.re + b.im * b.im;
  return wide::repaired_quotient({(a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm}, a,
                                 b);
}

}  // namespace

#define AS_RESULT(T, formula)  \
  const auto result = formula; \
  return {static_cast<T>(result.re), static_cast<T>(result.im)};

#define UNARY(name, suffix, T, In, formula)              \
  extern "C" _Complex T name##suffix(_Complex T given) { \
    using in = in_precision<In>;                         \
    const auto z = in::from(given);                      \
    AS_RESULT(T, formula)                                \
  }

// `In` is the type in which a precision is computed.
#define PRECISION(suffix, letter, T, In, divide)                                               \
  UNARY(cexp, suffix, T, In, in::exponential(z))                                               \
  UNARY(clog, suffix, T, In, in::logarithm(z))                                                 \
  UNARY(csqrt, suffix, T, In, in::root(z))                                                     \
  UNARY(cproj, suffix, T, In, in::projection(z))                                               \
  UNARY(csinh, suffix, T, In, in::hyperbolic_sine(z))                                          \
  UNARY(ccosh, suffix, T, In, in::hyperbolic_cosine(z))                                        \
  UNARY(ctanh, suffix, T, In, in::hyperbolic_tangent(z))                                       \
  UNARY(csin, suffix, T, In, in::over_i(in::hyperbolic_sine(in::times_i(z))))                  \
  UNARY(ccos, suffix, T, In, in::hyperbolic_cosine(in::times_i(z)))                            \
  UNARY(ctan, suffix, T, In, in::over_i(in::hyperbolic_tangent(in::times_i(z))))               \
  UNARY(casin, suffix, T, In, in::arc_sine(z))                                                 \
  UNARY(cacos, suffix, T, In, in::arc_cosine(z))                                               \
  UNARY(catan, suffix, T, In, in::over_i(in::area_tangent(in::times_i(z))))                    \
  UNARY(casinh, suffix, T, In, in::over_i(in::arc_sine(in::times_i(z))))                       \
  UNARY(cacosh, suffix, T, In, in::area_cosine(z))                                             \
  UNARY(catanh, suffix, T, In, in::area_tangent(z))                                            \
  extern "C" T cabs##suffix(_Complex T z) { return hypot##suffix(__real__ z, __imag__ z); }    \
  extern "C" T carg##suffix(_Complex T z) { return atan2##suffix(__imag__ z, __real__ z); }    \
  extern "C" _Complex T cpow##suffix(_Complex T base, _Complex T power) {                      \
    using in = in_precision<In>;                                                               \
    AS_RESULT(T, in::exponential(in::product(in::from(power), in::logarithm(in::from(base))))) \
  }                                                                                            \
  extern "C" _Complex T __mul##letter##c3(T a, T b, T c, T d) {                                \
    using in = in_precision<In>;                                                               \
    AS_RESULT(T, in::product(in::from((_Complex T){a, b}), in::from((_Complex T){c, d})))      \
  }                                                                                            \
  extern "C" _Complex T __div##letter##c3(T a, T b, T c, T d) {                                \
    AS_RESULT(T, divide(wide::from((_Complex T){a, b}), wide::from((_Complex T){c, d})))       \
  }

PRECISION(f, s, float, float, quotient_of_floats)
PRECISION(, d, double, double, wide::quotient)
#if __LDBL_MANT_DIG__ == 64
PRECISION(l, x, long double, double, wide::quotient)
#else
PRECISION(l, t, long double, double, wide::quotient)
#endif
