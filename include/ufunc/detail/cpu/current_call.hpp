// Which call's function a thread is running, if any.
#pragma once

#include <utility>

namespace ufunc::detail {

class host_copies;

[[gnu::visibility("default")]] inline thread_local constinit host_copies* copies_of_current_call = nullptr;

class current_call_scope {
 public:
  explicit current_call_scope(host_copies* copies) : outer_(std::exchange(copies_of_current_call, copies)) {}
  current_call_scope(const current_call_scope&) = delete;
  current_call_scope& operator=(const current_call_scope&) = delete;
  ~current_call_scope() { copies_of_current_call = outer_; }

 private:
  host_copies* outer_;
};

}  // namespace ufunc::detail
