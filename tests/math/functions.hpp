// The table of <cmath>'s real functions that all the programs here share. A function with two results has a
// row for each, and an integer argument or result is carried in the floating-point type.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>

// Each row has a name, the operands, the call site, the bound in ULP, the range of typical arguments, and the
// formula. A bound of 0 asks for the correctly rounded result. nexttoward has a fixed goal, since a variable
// `long double` earns a warning.
// clang-format off
#define EACH_FUNCTION(X) \
  X(sin,             one,      own,        2,  -100, 100,  std::sin(x)) \
  X(cos,             one,      own,        2,  -100, 100,  std::cos(x)) \
  X(tan,             one,      own,        2,  -100, 100,  std::tan(x)) \
  X(asin,            one,      own,        2,  -1,   1,    std::asin(x)) \
  X(acos,            one,      own,        2,  -1,   1,    std::acos(x)) \
  X(atan,            one,      own,        2,  -4,   4,    std::atan(x)) \
  X(atan2,           two,      own,        2,  -4,   4,    std::atan2(x, y)) \
  X(sinh,            one,      own,        2,  -10,  10,   std::sinh(x)) \
  X(cosh,            one,      own,        2,  -10,  10,   std::cosh(x)) \
  X(tanh,            one,      own,        2,  -10,  10,   std::tanh(x)) \
  X(asinh,           one,      own,        2,  -10,  10,   std::asinh(x)) \
  X(acosh,           one,      own,        2,  1,    10,   std::acosh(x)) \
  X(atanh,           one,      own,        2,  -1,   1,    std::atanh(x)) \
  X(exp,             one,      own,        2,  -80,  80,   std::exp(x)) \
  X(exp2,            one,      own,        2,  -120, 120,  std::exp2(x)) \
  X(exp10,           one,      own,        2,  -35,  35,   exp10_of(x)) \
  X(expm1,           one,      own,        2,  -10,  10,   std::expm1(x)) \
  X(log,             one,      own,        2,  0,    10,   std::log(x)) \
  X(log2,            one,      own,        2,  0,    10,   std::log2(x)) \
  X(log10,           one,      own,        2,  0,    10,   std::log10(x)) \
  X(log1p,           one,      own,        2,  -1,   10,   std::log1p(x)) \
  X(pow,             two,      own,        2,  0,    8,    std::pow(x, y)) \
  X(cbrt,            one,      own,        2,  -100, 100,  std::cbrt(x)) \
  X(hypot,           two,      own,        2,  -100, 100,  std::hypot(x, y)) \
  X(erf,             one,      own,        4,  -6,   6,    std::erf(x)) \
  X(erfc,            one,      own,        4,  -6,   9,    std::erfc(x)) \
  X(tgamma,          one,      own,        4,  -30,  30,   std::tgamma(x)) \
  X(lgamma,          one,      own,        4,  -30,  30,   std::lgamma(x)) \
  X(sincos_sine,     one,      angles,     2,  -100, 100,  sincos_of(x)[0]) \
  X(sincos_cosine,   one,      angles,     2,  -100, 100,  sincos_of(x)[1]) \
  X(sqrt,            one,      plain,      0,  0,    100,  std::sqrt(x)) \
  X(fabs,            one,      plain,      0,  -100, 100,  std::fabs(x)) \
  X(floor,           one,      plain,      0,  -100, 100,  std::floor(x)) \
  X(ceil,            one,      plain,      0,  -100, 100,  std::ceil(x)) \
  X(trunc,           one,      plain,      0,  -100, 100,  std::trunc(x)) \
  X(round,           one,      plain,      0,  -100, 100,  std::round(x)) \
  X(rint,            one,      plain,      0,  -100, 100,  std::rint(x)) \
  X(nearbyint,       one,      plain,      0,  -100, 100,  std::nearbyint(x)) \
  X(logb,            one,      plain,      0,  -100, 100,  std::logb(x)) \
  X(ilogb,           one,      plain,      0,  -100, 100,  ilogb_of(x)) \
  X(frexp_fraction,  one,      plain,      0,  -100, 100,  frexp_of(x)[0]) \
  X(frexp_exponent,  one,      plain,      0,  -100, 100,  frexp_of(x)[1]) \
  X(modf_fraction,   one,      plain,      0,  -100, 100,  modf_of(x)[0]) \
  X(modf_whole,      one,      plain,      0,  -100, 100,  modf_of(x)[1]) \
  X(copysign,        two,      plain,      0,  -100, 100,  std::copysign(x, y)) \
  X(fmin,            two,      plain,      0,  -100, 100,  std::fmin(x, y)) \
  X(fmax,            two,      plain,      0,  -100, 100,  std::fmax(x, y)) \
  X(fdim,            two,      plain,      0,  -100, 100,  std::fdim(x, y)) \
  X(nextafter,       two,      plain,      0,  -100, 100,  std::nextafter(x, y)) \
  X(ldexp,           scaling,  plain,      0,  -100, 100,  std::ldexp(x, static_cast<int>(y))) \
  X(scalbn,          scaling,  plain,      0,  -100, 100,  std::scalbn(x, static_cast<int>(y))) \
  X(fma,             three,    plain,      0,  -100, 100,  std::fma(x, y, z)) \
  X(fmod,            two,      remainders, 0,  -100, 100,  std::fmod(x, y)) \
  X(remainder,       two,      remainders, 0,  -100, 100,  std::remainder(x, y)) \
  X(remquo_rest,     two,      remainders, 0,  -100, 100,  remquo_of(x, y)[0]) \
  X(remquo_quotient, two,      remainders, 0,  -100, 100,  remquo_of(x, y)[1]) \
  X(lround,          one,      wide,       0,  -100, 100,  std::lround(fitting_long(x))) \
  X(llround,         one,      wide,       0,  -100, 100,  std::llround(fitting_long(x))) \
  X(lrint,           one,      wide,       0,  -100, 100,  std::lrint(fitting_long(x))) \
  X(llrint,          one,      wide,       0,  -100, 100,  std::llrint(fitting_long(x))) \
  X(scalbln,         scaling,  wide,       0,  -100, 100,  std::scalbln(x, static_cast<long>(y))) \
  X(nexttoward,      one,      wide,       0,  -100, 100,  std::nexttoward(x, 1.0L))
// clang-format on

namespace ufunc::test {

// `scaling` takes a number and an integer.
enum class operands : std::uint8_t { one, two, scaling, three };

// A site takes long to build, so only the functions whose speed is measured have their own. The others share
// one with those that are as easy to run in vectors.
enum class site : std::uint8_t { own, angles, plain, remainders, wide };

#define NAME_OF(name, ...) name,
enum class function_id : std::uint8_t { EACH_FUNCTION(NAME_OF) };
#undef NAME_OF

struct math_function {
  function_id id;
  const char* name;
  operands takes;
  site called_at;
  double bound;
  int low;
  int high;
};

#define ROW_OF(name, takes, called_at, bound, low, high, formula) \
  math_function{function_id::name, #name, operands::takes, site::called_at, bound, low, high},
inline constexpr std::array math_functions{EACH_FUNCTION(ROW_OF)};
#undef ROW_OF

constexpr const math_function& row_of(function_id id) { return math_functions[static_cast<std::size_t>(id)]; }

template <class T>
constexpr const char* type_name = sizeof(T) == sizeof(float) ? "float" : "double";

inline float exp10_of(float x) { return ::exp10f(x); }
inline double exp10_of(double x) { return ::exp10(x); }
inline long double exp10_of(long double x) { return ::exp10l(x); }

template <class T>
std::array<T, 2> sincos_of(T x) {
  T sine = 0;
  T cosine = 0;
  if constexpr (std::is_same_v<T, float>) {
    ::sincosf(x, &sine, &cosine);
  } else if constexpr (std::is_same_v<T, double>) {
    ::sincos(x, &sine, &cosine);
  } else {
    ::sincosl(x, &sine, &cosine);
  }
  return {sine, cosine};
}

template <class T>
std::array<T, 2> frexp_of(T x) {
  int exponent = 0;
  const T fraction = std::frexp(x, &exponent);
  return {fraction, static_cast<T>(exponent)};
}

template <class T>
std::array<T, 2> modf_of(T x) {
  T whole = 0;
  const T fraction = std::modf(x, &whole);
  return {fraction, whole};
}

// C promises three bits of the quotient, and none beside a NaN.
template <class T>
std::array<T, 2> remquo_of(T x, T y) {
  int quotient = 0;
  const T rest = std::remquo(x, y, &quotient);
  return {rest, static_cast<T>(std::isnan(rest) ? 0 : quotient % 8)};
}

// C lets each machine choose its own results for zero and NaN.
template <class T>
int ilogb_of(T x) {
  return std::fabs(x) > 0 ? std::ilogb(x) : 0;
}

// C leaves open what a number that no `long` holds is rounded to.
template <class T>
T fitting_long(T x) {
  return std::fabs(x) < T{0x1p63} ? x : 0;
}

template <function_id Id, class T>
T formula(T x, [[maybe_unused]] T y, [[maybe_unused]] T z) {
#define RETURN_IF_CHOSEN(name, takes, called_at, bound, low, high, formula) \
  if constexpr (Id == function_id::name) return static_cast<T>(formula);
  EACH_FUNCTION(RETURN_IF_CHOSEN)
#undef RETURN_IF_CHOSEN
}

// An array of make.operator()<Id>() for each function, in the table's order.
template <class Make>
constexpr auto for_each_function(const Make& make) {
  return [&]<std::size_t... Row>(std::index_sequence<Row...>) {
    return std::array { make.template operator()<static_cast<function_id>(Row)>()... };
  }(std::make_index_sequence<math_functions.size()>());
}

// Whether a program's arguments name the function. No name at all stands for every function.
inline bool is_named(const math_function& function, int argc, char** argv) {
  return argc == 1 || std::find(argv + 1, argv + argc, std::string_view(function.name)) != argv + argc;
}

}  // namespace ufunc::test
