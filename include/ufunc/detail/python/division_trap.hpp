// An integer division by zero raises SIGFPE on x86, which would end the interpreter. This turns it into an
// exception, if it happens in a ufunc's function.
#pragma once

#include <ufunc/detail/process/current_call.hpp>
#include <ufunc/detail/python/numpy_api.hpp>

#include <pthread.h>
#include <ucontext.h>
#include <csetjmp>
#include <csignal>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
namespace UFUNC_DETAIL_PER_MODULE python {
inline namespace UFUNC_DETAIL_MODE {

struct division_error {
  const char* name;
};

// Where this thread goes on after the signal, while it runs a function.
inline thread_local constinit sigjmp_buf* landing = nullptr;
inline struct sigaction earlier_handler;

inline void on_arithmetic_fault(int signal, siginfo_t* details, void* context) {
  // Python's faulthandler, if it is enabled after us, prints its report and then sends the signal again.
  if (landing != nullptr && (details->si_code == FPE_INTDIV || details->si_code == SI_TKILL)) {
#ifdef __x86_64__
    // The kernel gives a handler the default floating-point modes, and only a return would undo that.
    __builtin_ia32_ldmxcsr(static_cast<ucontext_t*>(context)->uc_mcontext.fpregs->mxcsr);
#endif
    siglongjmp(*landing, 1);
  }
  if ((earlier_handler.sa_flags & SA_SIGINFO) != 0)
    return earlier_handler.sa_sigaction(signal, details, context);
  if (earlier_handler.sa_handler != SIG_DFL && earlier_handler.sa_handler != SIG_IGN)
    return earlier_handler.sa_handler(signal);
  sigaction(signal, &earlier_handler, nullptr);
  static_cast<void>(std::raise(signal));
}

// Called once. The signal is not blocked in the handler, so no jump needs to save or restore the mask.
inline void install_division_trap() {
  struct sigaction handler{};
  handler.sa_sigaction = &on_arithmetic_fault;
  // An earlier handler, such as Go's, may need the thread's alternate stack.
  handler.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  sigaction(SIGFPE, &handler, &earlier_handler);
}

// The jump runs no destructors of the function's own locals.
template <class Run>
[[gnu::noinline]] void with_division_trap(const char* name, const Run& run) {
  struct scope {
    sigjmp_buf* outer = landing;
    ~scope() { landing = outer; }
  } const restores;
  void* const outer_turn = ufunc_turn_held;
  sigjmp_buf here;
  if (sigsetjmp(here, 0) == 0) {
    landing = &here;
    return run();
  }
  if (ufunc_turn_held != outer_turn)
    pthread_rwlock_unlock(static_cast<pthread_rwlock_t*>(std::exchange(ufunc_turn_held, outer_turn)));
  throw division_error{name};
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace UFUNC_DETAIL_PER_MODULE python
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
