// Staging holds several plans at once, and we have no say in how much stack the driver takes. So a caller
// whose stack is small moves to another for that work. It stays on its thread, whose context and per-thread
// stream the call depends on.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <functional>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// False on a fiber too, since the size of its stack is not known.
bool is_stack_roomy() noexcept;

// Passes on what the action throws.
void run_on_new_stack(const std::function<void()>& action);

template <class Action>
auto on_roomy_stack(const Action& action) {
  using result = decltype(action());
  if (is_stack_roomy()) return action();
  if constexpr (std::is_void_v<result>) {
    run_on_new_stack(std::cref(action));
  } else {
    std::optional<result> given;
    run_on_new_stack([&] { given.emplace(action()); });
    return *std::move(given);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
