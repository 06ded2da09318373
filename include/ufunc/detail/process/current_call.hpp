// Which call's function a thread is running, if any.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cerrno>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

class host_copies;

[[gnu::visibility("default")]] inline thread_local constinit host_copies* copies_of_current_call = nullptr;

// The lock of the site whose elements this thread alone may run just now, since they write globals. A site's
// code may be linked with the runtime of another ABI, so the name has no tag.
extern "C" {
[[gnu::visibility("default")]] inline thread_local constinit void* ufunc_turn_held = nullptr;
}

// What a plain loop would leave in errno, while a GPU's driver may be changing the real one.
inline thread_local constinit int errno_of_elements = 0;

// Around the elements that the CPU finishes for a GPU.
struct elements_errno_scope {
  elements_errno_scope() { errno = errno_of_elements; }
  elements_errno_scope(const elements_errno_scope&) = delete;
  elements_errno_scope& operator=(const elements_errno_scope&) = delete;
  ~elements_errno_scope() { errno_of_elements = errno; }
};

class current_call_scope {
 public:
  explicit current_call_scope(host_copies* copies) : outer_(std::exchange(copies_of_current_call, copies)) {}
  current_call_scope(const current_call_scope&) = delete;
  current_call_scope& operator=(const current_call_scope&) = delete;
  ~current_call_scope() { copies_of_current_call = outer_; }

 private:
  host_copies* outer_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
