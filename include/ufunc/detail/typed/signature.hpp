// What a callable's type says about its parameters.
#pragma once

#include <ufunc/detail/seams/site_record.hpp>

#include <span>
#include <tuple>
#include <type_traits>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
inline constexpr bool is_std_span = false;
template <class T, std::size_t N>
inline constexpr bool is_std_span<std::span<T, N>> = true;

template <class T>
inline constexpr bool is_half = false;
// On AArch64, g++ 12 defines the type's limits, but has the type only in C.
#if defined(__FLT16_MAX__) && (defined(__clang__) || defined(__x86_64__) || __GNUC__ >= 13)
#define UFUNC_DETAIL_HAS_HALF
template <>
inline constexpr bool is_half<_Float16> = true;
#endif

template <class T>
inline constexpr bool is_floating = std::is_floating_point_v<T> || is_half<T>;

// Stands for each parameter of a generic or overloaded callable.
struct any_parameter {};

template <auto Function>
struct function_constant {
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const
      -> decltype(Function(static_cast<Arguments&&>(arguments)...)) {
    return Function(static_cast<Arguments&&>(arguments)...);
  }
};

template <class Result, bool Mutates, class... Parameters>
struct known_signature {
  static constexpr bool is_known = true;
  static constexpr bool mutates = Mutates;
  static constexpr std::size_t arity = sizeof...(Parameters);
  using result = Result;
  template <std::size_t Index>
  using parameter = std::tuple_element_t<(Index < sizeof...(Parameters) ? Index : sizeof...(Parameters)),
                                         std::tuple<Parameters..., any_parameter>>;
};

template <class Result, class... Parameters>
known_signature<Result, false, Parameters...> signature_of(Result (*)(Parameters...));
template <class Result, class Class, class... Parameters>
known_signature<Result, false, Parameters...> signature_of(Result (Class::*)(Parameters...) const);
template <class Result, class Class, class... Parameters>
known_signature<Result, false, Parameters...> signature_of(Result (Class::*)(Parameters...) const&);
template <class Result, class Class, class... Parameters>
known_signature<Result, true, Parameters...> signature_of(Result (Class::*)(Parameters...));

template <class Function>
struct signature {
  static constexpr bool is_known = false;
  static constexpr bool mutates = false;
  template <std::size_t>
  using parameter = any_parameter;
};
template <class Function>
  requires requires { detail::signature_of(&Function::operator()); }
struct signature<Function> : decltype(detail::signature_of(&Function::operator())){};
template <auto Function>
struct signature<function_constant<Function>> : decltype(detail::signature_of(Function)){};

template <class Function, std::size_t Index>
using parameter_of = typename signature<Function>::template parameter<Index>;

template <class Parameter>
inline constexpr bool is_updated =
    std::is_lvalue_reference_v<Parameter> && !std::is_const_v<std::remove_reference_t<Parameter>> &&
    !is_std_span<std::remove_cvref_t<Parameter>>;

// An implicit conversion, but for floating to integer, which would lose the fraction in silence.
template <class To, class From>
To convert(const From& value) {
  static_assert(
      std::is_convertible_v<const From&, To>,
      "ufunc: an element does not convert to the function's parameter, or a result to the output's type");
  static_assert(!(is_floating<From> && std::is_integral_v<To>),
                "ufunc: floating-point values do not convert to integers implicitly; use ufunc::cast<T>");
  return static_cast<To>(value);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
