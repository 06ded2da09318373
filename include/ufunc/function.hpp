// Holds any ufunc of one signature. It keeps the kernels of the file that made it, wherever it is called
// from.
#pragma once

#include <ufunc/detail/typed/erased_calls.hpp>

namespace ufunc {

template <class Signature>
class function;

// Copies share the callable. Operands of other types than the parameters', and lazy ones, cost a temporary.
template <class Result, class... Parameters>
class function<Result(Parameters...)> {
  using calls = detail::erased_calls<Result, Parameters...>;
  using integers = std::initializer_list<std::int64_t>;

 public:
  function() = default;
  template <class Function>
  function(const vectorized<Function>& made)
      : held_(std::make_shared<const detail::erased_model<Function, Result, Parameters...>>(
            detail::access::function_of(made))) {}

  explicit operator bool() const { return held_ != nullptr; }

  template <class Calls = calls, class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return detail::split_options(
        [this](const auto& operands, auto&... options) {
          return Calls::map(held(), false, operands, options...);
        },
        arguments...);
  }

  // Computed at once, unlike that of a ufunc whose function is known.
  template <class Calls = calls, class... Operands>
  auto lazy(Operands&&... operands) const {
    return Calls::map(held(), false, std::tie(operands...));
  }

  template <class Calls = calls, class Left, class Right, class... Options>
  auto outer(Left&& left, Right&& right, Options&&... options) const {
    return Calls::map(held(), true, std::tie(left, right), options...);
  }

  template <class Calls = calls, class Operand, class... Options>
  auto reduce(Operand&& operand, Options&&... options) const {
    return Calls::template fold<detail::family::reduce>(held(), operand, {}, options...);
  }

  template <class Calls = calls, class Operand, class... Options>
  auto accumulate(Operand&& operand, Options&&... options) const {
    return Calls::template fold<detail::family::scan>(held(), operand, {}, options...);
  }

  template <class Calls = calls, class Operand, class Offsets = integers, class... Options>
  auto reduce_segments(Operand&& operand, Offsets&& offsets, Options&&... options) const {
    return Calls::segments(held(), operand, offsets, false, options...);
  }

  template <class Calls = calls, class Operand, class Starts = integers, class... Options>
  auto reduceat(Operand&& operand, Starts&& starts, Options&&... options) const {
    return Calls::segments(held(), operand, starts, true, options...);
  }

  template <class Calls = calls, class Target, class Indices = integers, class Values, class... Options>
  void at(Target&& target, Indices&& indices, Values&& values, Options&&... options) const {
    Calls::at(held(), target, indices, values, options...);
  }

 private:
  const detail::erased_function& held() const {
    if (!held_) throw error("ufunc: this ufunc::function is empty; assign a ufunc to it first");
    return *held_;
  }

  std::shared_ptr<const detail::erased_function> held_;
};

}  // namespace ufunc
