// Ordinary notation for arrays. Operators and the functions of <cmath> make lazy operands, so that a whole
// expression is one kernel. Types are promoted as in NumPy 2.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/expressions/cmath.hpp>
#include <ufunc/detail/expressions/operators.hpp>
#include <ufunc/ufunc.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

// Other containers, such as Eigen's and std::valarray, have functions of these names themselves.
template <class Operand, class Plain = std::remove_cvref_t<Operand>>
concept leads_function = own_operand<Operand> || is_a<Plain, std::vector> || is_std_span<Plain>;

template <class... Operands>
concept function_operands = (leads_function<Operands> || ...) &&
                            ((array_operand<Operands> || number<std::remove_cvref_t<Operands>>) && ...);

}  // namespace detail

// `a` where the condition is not zero, and `b` elsewhere. Both are computed.
template <class Condition, class A, class B>
  requires(detail::leads_function<Condition> || detail::leads_function<A> || detail::leads_function<B>)
[[nodiscard]] auto select(Condition&& condition, A&& a, B&& b) {
  return detail::make_formula<detail::operation::select>(std::forward<Condition>(condition),
                                                         std::forward<A>(a), std::forward<B>(b));
}

template <class Base, class Exponent>
  requires detail::function_operands<Base, Exponent>
[[nodiscard]] auto pow(Base&& base, Exponent&& exponent) {
  return detail::make_formula<detail::operation::power<!detail::varying<Exponent>>>(
      std::forward<Base>(base), std::forward<Exponent>(exponent));
}

// Lazy operands are of types in `detail`, so a call without `ufunc::` looks for these functions there.
namespace detail {
using ufunc::pow;
using ufunc::select;
}  // namespace detail

#define UFUNC_DETAIL_FUNCTION(name, count, ...)                                                       \
  template <class... Operands>                                                                        \
    requires(sizeof...(Operands) == (count)) && detail::function_operands<Operands...>                \
  [[nodiscard]] auto name(Operands&&... operands) {                                                   \
    return detail::make_formula<detail::operation::__VA_ARGS__>(std::forward<Operands>(operands)...); \
  }                                                                                                   \
  namespace detail {                                                                                  \
  using ufunc::name;                                                                                  \
  }

// An operation that is a call of the standard function, or of one that its operands' type brings along.
#define UFUNC_DETAIL_STANDARD(name, count, ...)           \
  namespace detail::operation {                           \
  struct name : __VA_ARGS__ {                             \
    template <class... Items>                             \
    auto operator()(const Items&... items) const {        \
      using std::name;                                    \
      return narrowed<Items...>(name(widened(items)...)); \
    }                                                     \
  };                                                      \
  }                                                       \
  UFUNC_DETAIL_FUNCTION(name, count, name)

#define UFUNC_DETAIL_FLOATING(name, count) UFUNC_DETAIL_STANDARD(name, count, rule::floating)

// Integers are whole already, and keep their type.
#define UFUNC_DETAIL_ROUNDING(name)               \
  namespace detail::operation {                   \
  struct name : rule::unchanged {                 \
    template <class T>                            \
    auto operator()(const T& value) const {       \
      using std::name;                            \
      if constexpr (std::is_integral_v<T>) {      \
        return value;                             \
      } else {                                    \
        return narrowed<T>(name(widened(value))); \
      }                                           \
    }                                             \
  };                                              \
  }                                               \
  UFUNC_DETAIL_FUNCTION(name, 1, name)

// clang-format off
UFUNC_DETAIL_FLOATING(sqrt, 1) UFUNC_DETAIL_FLOATING(cbrt, 1) UFUNC_DETAIL_FLOATING(exp, 1)
UFUNC_DETAIL_FLOATING(exp2, 1) UFUNC_DETAIL_FLOATING(expm1, 1) UFUNC_DETAIL_FLOATING(log, 1)
UFUNC_DETAIL_FLOATING(log2, 1) UFUNC_DETAIL_FLOATING(log10, 1) UFUNC_DETAIL_FLOATING(log1p, 1)
UFUNC_DETAIL_FLOATING(logb, 1) UFUNC_DETAIL_FLOATING(ilogb, 1) UFUNC_DETAIL_FLOATING(sin, 1)
UFUNC_DETAIL_FLOATING(cos, 1) UFUNC_DETAIL_FLOATING(tan, 1) UFUNC_DETAIL_FLOATING(asin, 1)
UFUNC_DETAIL_FLOATING(acos, 1) UFUNC_DETAIL_FLOATING(atan, 1) UFUNC_DETAIL_FLOATING(sinh, 1)
UFUNC_DETAIL_FLOATING(cosh, 1) UFUNC_DETAIL_FLOATING(tanh, 1) UFUNC_DETAIL_FLOATING(asinh, 1)
UFUNC_DETAIL_FLOATING(acosh, 1) UFUNC_DETAIL_FLOATING(atanh, 1) UFUNC_DETAIL_FLOATING(erf, 1)
UFUNC_DETAIL_FLOATING(erfc, 1) UFUNC_DETAIL_FLOATING(tgamma, 1) UFUNC_DETAIL_FLOATING(lgamma, 1)
UFUNC_DETAIL_FLOATING(fabs, 1) UFUNC_DETAIL_FLOATING(rint, 1) UFUNC_DETAIL_FLOATING(nearbyint, 1)
UFUNC_DETAIL_FLOATING(lround, 1) UFUNC_DETAIL_FLOATING(llround, 1) UFUNC_DETAIL_FLOATING(lrint, 1)
UFUNC_DETAIL_FLOATING(llrint, 1) UFUNC_DETAIL_FLOATING(isnan, 1) UFUNC_DETAIL_FLOATING(isinf, 1)
UFUNC_DETAIL_FLOATING(isfinite, 1) UFUNC_DETAIL_FLOATING(isnormal, 1) UFUNC_DETAIL_FLOATING(signbit, 1)
UFUNC_DETAIL_FLOATING(fpclassify, 1) UFUNC_DETAIL_FLOATING(arg, 1)

UFUNC_DETAIL_FLOATING(atan2, 2) UFUNC_DETAIL_FLOATING(remainder, 2) UFUNC_DETAIL_FLOATING(copysign, 2)
UFUNC_DETAIL_FLOATING(fdim, 2) UFUNC_DETAIL_FLOATING(isgreater, 2) UFUNC_DETAIL_FLOATING(isgreaterequal, 2)
UFUNC_DETAIL_FLOATING(isless, 2) UFUNC_DETAIL_FLOATING(islessequal, 2) UFUNC_DETAIL_FLOATING(islessgreater, 2)
UFUNC_DETAIL_FLOATING(isunordered, 2)
UFUNC_DETAIL_FLOATING(fma, 3) UFUNC_DETAIL_FLOATING(lerp, 3)
UFUNC_DETAIL_FLOATING(hypot, sizeof...(Operands) == 3 ? 3 : 2)

UFUNC_DETAIL_ROUNDING(floor) UFUNC_DETAIL_ROUNDING(ceil) UFUNC_DETAIL_ROUNDING(trunc)
UFUNC_DETAIL_ROUNDING(round)

UFUNC_DETAIL_FUNCTION(abs, 1, abs) UFUNC_DETAIL_FUNCTION(fmod, 2, fmod)
UFUNC_DETAIL_FUNCTION(floor_divide, 2, floor_divide) UFUNC_DETAIL_FUNCTION(fmax, 2, extreme_number<true>)
UFUNC_DETAIL_FUNCTION(fmin, 2, extreme_number<false>) UFUNC_DETAIL_FUNCTION(ldexp, 2, ldexp)
UFUNC_DETAIL_FUNCTION(scalbn, 2, ldexp) UFUNC_DETAIL_FUNCTION(scalbln, 2, ldexp)
UFUNC_DETAIL_FUNCTION(nextafter, 2, nextafter)
UFUNC_DETAIL_FUNCTION(real, 1, part_of<detail::operation::complex_part::real>)
UFUNC_DETAIL_FUNCTION(imag, 1, part_of<detail::operation::complex_part::imag>)
UFUNC_DETAIL_FUNCTION(conj, 1, part_of<detail::operation::complex_part::conj>)
UFUNC_DETAIL_FUNCTION(norm, 1, part_of<detail::operation::complex_part::norm>)

#ifdef __cpp_lib_math_special_functions
UFUNC_DETAIL_FLOATING(comp_ellint_1, 1) UFUNC_DETAIL_FLOATING(comp_ellint_2, 1)
UFUNC_DETAIL_FLOATING(expint, 1) UFUNC_DETAIL_FLOATING(riemann_zeta, 1)
UFUNC_DETAIL_FLOATING(beta, 2) UFUNC_DETAIL_FLOATING(comp_ellint_3, 2) UFUNC_DETAIL_FLOATING(cyl_bessel_i, 2)
UFUNC_DETAIL_FLOATING(cyl_bessel_j, 2) UFUNC_DETAIL_FLOATING(cyl_bessel_k, 2)
UFUNC_DETAIL_FLOATING(cyl_neumann, 2) UFUNC_DETAIL_FLOATING(ellint_1, 2) UFUNC_DETAIL_FLOATING(ellint_2, 2)
UFUNC_DETAIL_FLOATING(ellint_3, 3)
UFUNC_DETAIL_STANDARD(hermite, 2, rule::with_degrees<1>)
UFUNC_DETAIL_STANDARD(laguerre, 2, rule::with_degrees<1>)
UFUNC_DETAIL_STANDARD(legendre, 2, rule::with_degrees<1>)
UFUNC_DETAIL_STANDARD(sph_bessel, 2, rule::with_degrees<1>)
UFUNC_DETAIL_STANDARD(sph_neumann, 2, rule::with_degrees<1>)
UFUNC_DETAIL_STANDARD(assoc_laguerre, 3, rule::with_degrees<2>)
UFUNC_DETAIL_STANDARD(assoc_legendre, 3, rule::with_degrees<2>)
UFUNC_DETAIL_STANDARD(sph_legendre, 3, rule::with_degrees<2>)
#endif
// clang-format on

#undef UFUNC_DETAIL_FUNCTION
#undef UFUNC_DETAIL_STANDARD
#undef UFUNC_DETAIL_FLOATING
#undef UFUNC_DETAIL_ROUNDING

inline namespace UFUNC_DETAIL_MODE {

// These three are folds, and take the options of `reduce`. NaN is not zero, so it counts as true.

template <detail::shaped Operand, class... Options>
auto any(Operand&& operand, Options&&... options) {
  return vectorize(detail::operation::either{})
      .reduce(detail::make_formula<detail::operation::has_truth<true>>(operand), initial(false), options...);
}

template <detail::shaped Operand, class... Options>
auto all(Operand&& operand, Options&&... options) {
  return vectorize(detail::operation::both{})
      .reduce(detail::make_formula<detail::operation::has_truth<true>>(operand), initial(true), options...);
}

// As std::int64_t.
template <detail::shaped Operand, class... Options>
auto count_nonzero(Operand&& operand, Options&&... options) {
  return add.reduce(detail::make_formula<detail::operation::has_truth<true>>(operand), options...);
}

}  // namespace UFUNC_DETAIL_MODE

namespace detail {
using ufunc::all;
using ufunc::any;
using ufunc::count_nonzero;
}  // namespace detail

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
