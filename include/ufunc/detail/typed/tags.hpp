// What the tags of vectorize make of a function.
#pragma once

#include <ufunc/detail/seams/promise.hpp>
#include <ufunc/detail/typed/signature.hpp>
#include <ufunc/options.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Tag>
concept tag = std::is_same_v<Tag, associative_option> || std::is_same_v<Tag, fast_math_option> ||
              std::is_same_v<Tag, frozen_option> || std::is_same_v<Tag, no_simd_option> ||
              std::is_same_v<Tag, reproducible_option>;

template <class Wanted, class... Tags>
inline constexpr bool has_tag = (std::is_same_v<Wanted, Tags> || ...);

template <class Function>
struct fast {
  template <class... Arguments>
  UFUNC_DETAIL_FAST_MATH auto operator()(Arguments&&... arguments) const
      -> std::invoke_result_t<const Function&, Arguments...> {
    return function(static_cast<Arguments&&>(arguments)...);
  }
  Function function;
};

template <class Function>
struct without_simd {
  template <class... Arguments>
  UFUNC_DETAIL_NO_SIMD auto operator()(Arguments&&... arguments) const
      -> std::invoke_result_t<const Function&, Arguments...> {
    return function(static_cast<Arguments&&>(arguments)...);
  }
  Function function;
};

template <class Function>
struct with_same_bits {
  template <class... Arguments>
  UFUNC_DETAIL_REPRODUCIBLE auto operator()(Arguments&&... arguments) const
      -> std::invoke_result_t<const Function&, Arguments...> {
    return function(static_cast<Arguments&&>(arguments)...);
  }
  Function function;
};

// Always the outermost wrapper, so that a ufunc's type shows the promise.
template <class Function>
struct regroupable {
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const -> std::invoke_result_t<const Function&, Arguments...> {
    return function(static_cast<Arguments&&>(arguments)...);
  }
  Function function;
};

template <bool IsWanted, template <class> class Wrapper, class Function>
constexpr auto wrapped_if(Function function) {
  if constexpr (IsWanted) {
    return Wrapper<Function>{std::move(function)};
  } else {
    return function;
  }
}

// The runtime finds the promise at the start of this.
template <class Function>
struct promised {
  template <class Callable>
  promised(std::in_place_t /*tag*/, Callable&& callable) : function{std::forward<Callable>(callable)} {}

  mutable promise made;
  Function function;
};

// Copies share one function object, so that an address which the GPU has a copy of never gets other contents.
// ufuncc knows this class and `promised` by name.
template <class Function>
class frozen_function {
 public:
  template <class Callable>
    requires(!std::is_same_v<std::remove_cvref_t<Callable>, frozen_function>)
  explicit frozen_function(Callable&& callable)
      : owner_(std::make_shared<const promised<Function>>(std::in_place, std::forward<Callable>(callable))),
        shared_(owner_.get()) {}

  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const -> std::invoke_result_t<const Function&, Arguments...> {
    return convert_and_call(std::index_sequence_for<Arguments...>{}, static_cast<Arguments&&>(arguments)...);
  }

 private:
  template <class Parameter, class Argument>
  using passed_as =
      std::conditional_t<std::is_same_v<Parameter, any_parameter> ||
                             std::is_same_v<std::remove_cvref_t<Parameter>, std::remove_cvref_t<Argument>>,
                         Argument&&, Parameter>;

  // The conversions stand outside `call_frozen`, so that the promise does not cover what they read.
  template <std::size_t... Index, class... Arguments>
  decltype(auto) convert_and_call(std::index_sequence<Index...> /*indices*/, Arguments&&... arguments) const {
    return call_frozen(static_cast<passed_as<parameter_of<Function, Index>, Arguments>>(
        static_cast<Arguments&&>(arguments))...);
  }

  template <class... Arguments>
  UFUNC_DETAIL_FROZEN decltype(auto) call_frozen(Arguments&&... arguments) const {
    return shared_->function(static_cast<Arguments&&>(arguments)...);
  }

  std::shared_ptr<const promised<Function>> owner_;
  const promised<Function>* shared_;
};

template <class Function>
struct signature<fast<Function>> : signature<Function> {};
template <class Function>
struct signature<without_simd<Function>> : signature<Function> {};
template <class Function>
struct signature<with_same_bits<Function>> : signature<Function> {};
template <class Function>
struct signature<regroupable<Function>> : signature<Function> {};
template <class Function>
struct signature<frozen_function<Function>> : signature<Function> {};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
