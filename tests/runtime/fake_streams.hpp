// What the fake driver knows of streams. Kernels and copies run at once, but a host function waits until
// something depends on it, so a missing wait shows every time. A call that would void a capture does so here
// too.
#pragma once

#include <cuda.h>

#include <deque>
#include <utility>
#include <vector>

namespace ufunc::test {

class fake_streams {
 public:
  static inline thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

  struct stream {
    bool is_blocking = true;
    bool is_capturing = false;
    bool is_voided = false;
    std::vector<std::pair<CUhostFn, void*>> waiting;
  };

  CUstream create(unsigned flags) {
    made_.emplace_back().is_blocking = flags != CU_STREAM_NON_BLOCKING;
    return reinterpret_cast<CUstream>(&made_.back());
  }

  stream& operator[](CUstream handle) {
    static thread_local CUstream own_default = nullptr;
    if (handle == CU_STREAM_PER_THREAD) {
      if (own_default == nullptr) own_default = create(CU_STREAM_DEFAULT);
      handle = own_default;
    }
    return handle == nullptr || handle == CU_STREAM_LEGACY ? legacy_ : *reinterpret_cast<stream*>(handle);
  }

  bool forbids(CUstream handle) {
    if (&(*this)[handle] != &legacy_) return false;
    for (const stream& next : made_) {
      if (next.is_capturing && next.is_blocking) return true;
    }
    return false;
  }

  // Before work is put in the stream.
  CUresult catch_up(CUstream handle) {
    if (forbids(handle)) return void_captures();
    for (const auto& [function, data] : std::exchange((*this)[handle].waiting, {})) function(data);
    return CUDA_SUCCESS;
  }

  // Before a call that waits or allocates.
  CUresult allow_unsafe_call() {
    return thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED ? CUDA_SUCCESS : void_captures();
  }

  CUresult void_captures() {
    bool has_any = false;
    for (stream& next : made_) has_any |= next.is_voided = next.is_capturing;
    return has_any ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS;
  }

 private:
  stream legacy_;
  std::deque<stream> made_;
};

}  // namespace ufunc::test
