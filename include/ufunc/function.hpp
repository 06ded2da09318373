// Holds any ufunc of one signature. It keeps the kernels of the file that made it, wherever it is called
// from.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/mistakes/in_erased_calls.hpp>
#include <ufunc/detail/typed/erased_calls.hpp>
#include <ufunc/vectorize.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

template <class Signature>
class function;

// Copies share the callable. Operands of other types than the parameters', and lazy ones, cost a temporary.
template <class Result, class... Parameters>
class function<Result(Parameters...)> {
  using calls = detail::erased_calls<Result, Parameters...>;
  using map_check = detail::erased_map_check<Result, Parameters...>;
  template <detail::family Kind>
  using fold_check = detail::erased_fold_check<Kind, Result, Parameters...>;
  using integers = std::initializer_list<std::int64_t>;

 public:
  function() = default;
  template <class Function>
  function(const vectorized<Function>& made) {
    using mistake = detail::mistake_in<decltype(detail::check_signature<Function, Result, Parameters...>())>;
    if constexpr (std::is_void_v<mistake>) {
      held_ = std::make_shared<const detail::erased_model<Function, Result, Parameters...>>(
          detail::access::function_of(made));
    } else {
      static_cast<void>(mistake{});
    }
  }

  explicit operator bool() const { return held_ != nullptr; }

  template <class Calls = calls, class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    using mistake = detail::mistake_in_arguments<map_check, Arguments...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::split_options(
          [this](const auto& operands, auto&... options) {
            return Calls::map(held(), false, operands, options...);
          },
          arguments...);
    } else {
      return mistake{};
    }
  }

  // Computed at once, unlike that of a ufunc whose function is known.
  template <class Calls = calls, class... Operands>
  auto lazy(Operands&&... operands) const {
    using mistake = detail::mistake_in_method<map_check, detail::operands_are<Operands...>>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::map(held(), false, std::tie(operands...));
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Left, class Right, class... Options>
  auto outer(Left&& left, Right&& right, Options&&... options) const {
    using mistake = detail::mistake_in_method<map_check, detail::operands_are<Left, Right>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::map(held(), true, std::tie(left, right), options...);
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Operand, class... Options>
  auto reduce(Operand&& operand, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::reduce>,
                                              detail::operands_are<Operand>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::template fold<detail::family::reduce>(held(), operand, {}, options...);
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Operand, class... Options>
  auto accumulate(Operand&& operand, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::scan>, detail::operands_are<Operand>,
                                              Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::template fold<detail::family::scan>(held(), operand, {}, options...);
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Operand, class Offsets = integers, class... Options>
  auto reduce_segments(Operand&& operand, Offsets&& offsets, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::segments>,
                                              detail::operands_are<Operand, Offsets>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::segments(held(), operand, offsets, false, options...);
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Operand, class Starts = integers, class... Options>
  auto reduceat(Operand&& operand, Starts&& starts, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::segments>,
                                              detail::operands_are<Operand, Starts>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return Calls::segments(held(), operand, starts, true, options...);
    } else {
      return mistake{};
    }
  }

  template <class Calls = calls, class Target, class Indices = integers, class Values, class... Options>
  void at(Target&& target, Indices&& indices, Values&& values, Options&&... options) const {
    using mistake = detail::mistake_in_method<detail::erased_scatter_check<Result, Parameters...>,
                                              detail::operands_are<Target, Indices, Values>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      Calls::at(held(), target, indices, values, options...);
    } else {
      static_cast<void>(mistake{});
    }
  }

 private:
  const detail::erased_function& held() const {
    if (!held_) throw error("ufunc: this ufunc::function is empty; assign a ufunc to it first");
    return *held_;
  }

  std::shared_ptr<const detail::erased_function> held_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
