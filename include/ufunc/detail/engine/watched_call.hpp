// Shows a call to a profiler, and counts it for the summary.
#pragma once

#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/process/summary.hpp>

#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// It lives as long as the call. What a maker does counts for the call around it, if there is one.
class watched_call {
 public:
  explicit watched_call(const call& call) {
    if (settings().is_watched && !call.settings.is_internal) [[unlikely]]
      begin(call.code);
  }
  watched_call(const watched_call&) = delete;
  watched_call& operator=(const watched_call&) = delete;
  ~watched_call() {
    if (has_begun_) [[unlikely]]
      end();
  }

  // For the innermost call of this thread, which may change its place once more.
  static void note_place(int device) {
    if (innermost != nullptr) innermost->device_ = device;
  }

 private:
  static constexpr int not_placed = on_host - 1;

  [[gnu::cold, gnu::noinline]] void begin(const record& code) {
    const std::string name = message(code.name, method_of(code.description->kind, code.description->known));
    call_summary* const summary = call_summary::instance();
    outer_totals_ =
        std::exchange(totals_of_current_call, summary != nullptr ? &summary->totals_of(code) : nullptr);
    outer_ = std::exchange(innermost, this);
    runtime_ = gpu_backend();
    if (runtime_ != nullptr) runtime_->begin_range(name.c_str());
    has_begun_ = true;
  }

  [[gnu::cold, gnu::noinline]] void end() {
    if (runtime_ != nullptr) runtime_->end_range();
    innermost = outer_;
    site_totals* const totals = std::exchange(totals_of_current_call, outer_totals_);
    if (totals != nullptr && device_ != not_placed) totals->count_call(device_);
  }

  static inline thread_local constinit watched_call* innermost = nullptr;

  bool has_begun_ = false;
  int device_ = not_placed;
  backend* runtime_ = nullptr;
  watched_call* outer_ = nullptr;
  site_totals* outer_totals_ = nullptr;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
