// Finds the mistakes in a for_each. in_operands.hpp says what a check is.
#pragma once

#include <ufunc/detail/mistakes/in_calls.hpp>
#include <ufunc/detail/typed/loop.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Guards `loop_call`.
template <std::size_t Rank, class Function, class... Options>
auto check_loop() {
  if constexpr (std::is_integral_v<Function>) {
    return found<mistake::loop_with_start<Function>>;
  } else if constexpr (!std::is_class_v<Function>) {
    return found<mistake::loop_over_pointer<Function>>;
  } else if constexpr (signature<Function>::mutates) {
    return found<mistake::changes_itself<Function>>;
  } else if constexpr (Rank > max_axes || !loop_body_for<Function, Rank>::is_callable) {
    return found<mistake::loop_parameters<Rank>>;
  } else {
    return checked_options<option::on | option::stream, Options...>();
  }
}

template <std::size_t Rank, class Function, class... Options>
using mistake_in_loop = mistake_in<decltype(check_loop<Rank, Function, Options...>())>;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
