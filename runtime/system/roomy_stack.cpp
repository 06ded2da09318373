// See roomy_stack.hpp.
#include "roomy_stack.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <cstdint>
#include <exception>
#include <memory>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

constexpr std::size_t roomy_bytes = std::size_t{256} << 10;

struct stack_bounds {
  std::uintptr_t low = 0;
  std::size_t bytes = 0;
};

stack_bounds bounds_of_thread_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  std::size_t bytes = 0;
  pthread_attr_getstack(&attributes, &low, &bytes);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<std::uintptr_t>(low), bytes};
}

struct stack_visit {
  const std::function<void()>* action = nullptr;
  std::exception_ptr thrown;
  ucontext_t caller;
  ucontext_t callee;
  alignas(64) std::byte stack[4 * roomy_bytes];
};

// makecontext can pass only ints.
thread_local constinit stack_visit* starting_visit = nullptr;

void enter_new_stack() {
  stack_visit& visit = *starting_visit;
  try {
    (*visit.action)();
  } catch (...) {
    visit.thrown = std::current_exception();
  }
}

}  // namespace

bool is_stack_roomy() noexcept {
  thread_local const stack_bounds own = bounds_of_thread_stack();
  const std::size_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - own.low;
  return left >= roomy_bytes && left <= own.bytes;
}

void run_on_new_stack(const std::function<void()>& action) {
  const auto visit = std::make_unique_for_overwrite<stack_visit>();
  visit->action = &action;
  getcontext(&visit->callee);
  visit->callee.uc_stack = {.ss_sp = visit->stack, .ss_flags = 0, .ss_size = sizeof visit->stack};
  visit->callee.uc_link = &visit->caller;
  makecontext(&visit->callee, enter_new_stack, 0);
  starting_visit = visit.get();
  swapcontext(&visit->caller, &visit->callee);
  if (visit->thrown) std::rethrow_exception(visit->thrown);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
