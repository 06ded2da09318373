// See truth.hpp.
#include "truth.hpp"

#include <algorithm>
#include <cstdio>
#include <limits>

// MPFR declares some of its functions only after <cstdio>.
#include <mpfr.h>

namespace ufunc::test {
namespace {

class number {
 public:
  explicit number(double value, mpfr_prec_t bits = 53) {
    mpfr_init2(value_, bits);
    mpfr_set_d(value_, value, MPFR_RNDN);
  }
  number(const number&) = delete;
  number& operator=(const number&) = delete;
  ~number() { mpfr_clear(value_); }

  operator mpfr_ptr() { return value_; }

 private:
  mpfr_t value_;
};

constexpr mpfr_rnd_t inwards = MPFR_RNDZ;

int set_integer(mpfr_ptr result, long value) { return mpfr_set_si(result, value, inwards); }

int set_exponent(mpfr_ptr result, mpfr_ptr x, long offset) {
  return set_integer(result, mpfr_regular_p(x) != 0 ? mpfr_get_exp(x) + offset : 0);
}

int set_long(mpfr_ptr result, mpfr_ptr x, mpfr_rnd_t mode) {
  if (fitting_long(mpfr_get_d(x, inwards)) == 0) return set_integer(result, 0);
  mpfr_rint(result, x, mode);
  return set_integer(result, mpfr_get_si(result, inwards));
}

// Returns 0 if the result is exact.
int compute(function_id id, mpfr_ptr result, mpfr_ptr x, mpfr_ptr y, mpfr_ptr z) {
  using enum function_id;
  int sign = 0;
  long integer = 0;
  switch (id) {
    case sin:
    case sincos_sine: return mpfr_sin(result, x, inwards);
    case cos:
    case sincos_cosine: return mpfr_cos(result, x, inwards);
    case tan: return mpfr_tan(result, x, inwards);
    case asin: return mpfr_asin(result, x, inwards);
    case acos: return mpfr_acos(result, x, inwards);
    case atan: return mpfr_atan(result, x, inwards);
    case atan2: return mpfr_atan2(result, x, y, inwards);
    case sinh: return mpfr_sinh(result, x, inwards);
    case cosh: return mpfr_cosh(result, x, inwards);
    case tanh: return mpfr_tanh(result, x, inwards);
    case asinh: return mpfr_asinh(result, x, inwards);
    case acosh: return mpfr_acosh(result, x, inwards);
    case atanh: return mpfr_atanh(result, x, inwards);
    case exp: return mpfr_exp(result, x, inwards);
    case exp2: return mpfr_exp2(result, x, inwards);
    case exp10: return mpfr_exp10(result, x, inwards);
    case expm1: return mpfr_expm1(result, x, inwards);
    case log: return mpfr_log(result, x, inwards);
    case log2: return mpfr_log2(result, x, inwards);
    case log10: return mpfr_log10(result, x, inwards);
    case log1p: return mpfr_log1p(result, x, inwards);
    case pow: return mpfr_pow(result, x, y, inwards);
    case cbrt: return mpfr_cbrt(result, x, inwards);
    case hypot: return mpfr_hypot(result, x, y, inwards);
    case erf: return mpfr_erf(result, x, inwards);
    case erfc: return mpfr_erfc(result, x, inwards);
    case tgamma: return mpfr_gamma(result, x, inwards);
    case lgamma: return mpfr_lgamma(result, &sign, x, inwards);
    case sqrt: return mpfr_sqrt(result, x, inwards);
    case fabs: return mpfr_abs(result, x, inwards);
    case floor: return mpfr_rint_floor(result, x, inwards);
    case ceil: return mpfr_rint_ceil(result, x, inwards);
    case trunc:
    case modf_whole: return mpfr_rint_trunc(result, x, inwards);
    case round: return mpfr_rint_round(result, x, inwards);
    case rint:
    case nearbyint: return mpfr_rint_roundeven(result, x, inwards);
    case logb:
      if (mpfr_regular_p(x) != 0) return set_exponent(result, x, -1);
      mpfr_abs(result, x, inwards);
      return mpfr_log2(result, result, inwards);
    case ilogb:
      return mpfr_inf_p(x) != 0 ? set_integer(result, std::numeric_limits<int>::max())
                                : set_exponent(result, x, -1);
    case frexp_fraction: return mpfr_frexp(&integer, result, x, inwards);
    case frexp_exponent: return set_exponent(result, x, 0);
    case modf_fraction: return mpfr_frac(result, x, inwards);
    case copysign: return mpfr_copysign(result, x, y, inwards);
    case fmin: return mpfr_min(result, x, y, inwards);
    case fmax: return mpfr_max(result, x, y, inwards);
    case fdim: return mpfr_dim(result, x, y, inwards);
    case ldexp:
    case scalbn:
    case scalbln: return mpfr_mul_2si(result, x, mpfr_get_si(y, inwards), inwards);
    case fma: return mpfr_fma(result, x, y, z, inwards);
    case fmod: return mpfr_fmod(result, x, y, inwards);
    case remainder:
    case remquo_rest: return mpfr_remainder(result, x, y, inwards);
    case remquo_quotient:
      mpfr_remquo(result, &integer, x, y, inwards);
      return set_integer(result, mpfr_nan_p(result) != 0 ? 0 : integer % 8);
    case lround:
    case llround: return set_long(result, x, MPFR_RNDNA);
    case lrint:
    case llrint: return set_long(result, x, MPFR_RNDN);
    case nextafter:
    case nexttoward: break;
  }
  mpfr_set_nan(result);
  return 0;
}

}  // namespace

template <class T>
long double true_value(function_id id, std::array<T, 3> given) {
  // These two are about the format, which only the C library knows.
  if (id == function_id::nextafter) return std::nextafter(given[0], given[1]);
  if (id == function_id::nexttoward) return std::nextafter(given[0], T{1});
  number result(0, 63);
  const bool is_exact = compute(id, result, number(given[0]), number(given[1]), number(given[2])) == 0;
  const mpfr_ptr value = result;
  if (!is_exact && mpfr_regular_p(value) != 0) {
    mpfr_prec_round(value, 64, inwards);
    (mpfr_signbit(value) != 0 ? mpfr_nextbelow : mpfr_nextabove)(value);
  }
  return mpfr_get_ld(value, MPFR_RNDN);
}

template <class T>
double error_of(function_id id, T x, T result, long double truth) {
  using limits = std::numeric_limits<T>;
  constexpr double wrong = std::numeric_limits<double>::infinity();
  if (std::isnan(result) || std::isnan(truth)) return std::isnan(result) == std::isnan(truth) ? 0 : wrong;
  const bool is_absolute = id == function_id::lgamma && x < -2 && std::fabs(truth) < 1;
  if (std::signbit(result) != std::signbit(truth) && !is_absolute) return wrong;
  const bool is_nearest = result == static_cast<T>(truth);
  if (truth == 0 || std::isinf(truth) || row_of(id).bound == 0) return is_nearest ? 0 : wrong;
  if (std::isinf(result) && is_nearest) return 0;
  // An infinity counts as the number after the largest.
  const long double finite =
      std::isinf(result) ? std::ldexp(std::copysign(1.0L, truth), limits::max_exponent) : result;
  const int exponent =
      is_absolute ? 0 : std::clamp(std::ilogb(truth), limits::min_exponent - 1, limits::max_exponent - 1);
  return static_cast<double>(std::ldexp(std::fabs(finite - truth), limits::digits - 1 - exponent));
}

template <class T>
void worst_case::consider(function_id id, std::array<T, 3> given, T result, long double truth) {
  const double found = error_of(id, given[0], result, truth);
  if (found <= error) return;
  error = found;
  const operands takes = row_of(id).takes;
  const auto hexadecimal = [](double value) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "%a", value);
    return std::string(text.data());
  };
  call = std::string(row_of(id).name) + "(" + hexadecimal(given[0]);
  if (takes != operands::one) call += ", " + hexadecimal(given[1]);
  if (takes == operands::three) call += ", " + hexadecimal(given[2]);
  call += ") = " + hexadecimal(result);
}

template long double true_value(function_id, std::array<float, 3>);
template long double true_value(function_id, std::array<double, 3>);
template double error_of(function_id, float, float, long double);
template double error_of(function_id, double, double, long double);
template void worst_case::consider(function_id, std::array<float, 3>, float, long double);
template void worst_case::consider(function_id, std::array<double, 3>, double, long double);

}  // namespace ufunc::test
