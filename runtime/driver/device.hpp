// A GPU and its primary context, which we share with cudart and whatever runs on it.
#pragma once

#include "../policy.hpp"
#include "driver.hpp"

#include <array>
#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// See device_buffer. Whoever sets `is_taken` owns `data` until it clears it again.
struct spare_buffer {
  std::atomic<bool> is_taken{false};
  std::byte* data = nullptr;
};

class stream_marks;
class retired_blocks;
class pinned_slots;
class kept_boards;

// Made by open_device and never destroyed. After a cudaDeviceReset the ordinal gets a new one, so whatever is
// cached for a context is keyed on this object's address.
struct device {
  int ordinal = 0;
  std::string name;
  device_limits limits;
  policy tuning;
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  CUmemoryPool pool = nullptr;  // null where the device has no pools
  bool is_pool_gone = false;    // after a reset; only release_stranded_pools needs it
  // Any use of the legacy stream holds up every blocking stream, and voids the capture of one. These two are
  // blocking streams themselves, and so follow the legacy one without either harm.
  CUstream host_data_stream = nullptr;  // for calls that have nothing on the GPU
  CUstream legacy_follower = nullptr;   // for events only
  CUstream side_stream = nullptr;       // for frees that no other stream should wait for
  stream_marks* marks = nullptr;
  retired_blocks* retired = nullptr;
  pinned_slots* staging = nullptr;
  kept_boards* boards = nullptr;
  std::array<spare_buffer, 4> legacy_spares;
  std::array<spare_buffer, 2> host_data_spares;
};

// Loads the driver and readies the device if need be; cheap afterwards. Throws gpu_unavailable.
device& open_device(int ordinal);

// For the rest of a call that has opened the device already. It spares the driver a question.
device& opened_device(int ordinal) noexcept;

// As open_device, but returns null instead of throwing. It also notices another library's fault. A start that
// failed for a passing cause is tried again, though not at every call if that would be slow.
device* try_open_device(int ordinal) noexcept;

// Sets `fatal_fault` if some kernel has faulted on the device, without waiting for any.
void notice_fault(const device& gpu) noexcept;

// The pool of a device outlives a cudaDeviceReset. This gives back all of it that no array holds.
void release_stranded_pools() noexcept;

// Whether the driver is broken, or the device would not give a context: worth a word to the user.
bool failed_to_start(int ordinal);

// The device if it is open and alive. Never loads the driver.
device* find_open_device(int ordinal) noexcept;

// Whether using the GPU would create no context: one exists, ours or another library's, or none can.
// Never loads the driver unless somebody has.
bool is_start_free() noexcept;

// One more than the highest ordinal that can be opened.
inline constexpr int max_devices = 64;

inline std::atomic<int> preferred_ordinal{0};

// The device of this thread's current context, or else the preferred one. Loads the driver.
int current_ordinal() noexcept;

// Whether a driver call on the device is safe: there has been no fork, fault or reset.
bool is_alive(const device& gpu) noexcept;

// Lets this thread allocate and wait while some stream is being captured, which would otherwise void the
// graph.
class relaxed_capture_scope {
 public:
  relaxed_capture_scope() noexcept
      : exchanged_(driver.ThreadExchangeStreamCaptureMode(&mode_) == CUDA_SUCCESS) {}
  relaxed_capture_scope(const relaxed_capture_scope&) = delete;
  relaxed_capture_scope& operator=(const relaxed_capture_scope&) = delete;
  ~relaxed_capture_scope() {
    if (exchanged_) driver.ThreadExchangeStreamCaptureMode(&mode_);
  }

 private:
  CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  bool exchanged_;
};

// Makes the device's context current for a scope, in which no call voids another stream's capture, and leaves
// the thread as it found it.
class context_scope {
 public:
  explicit context_scope(const device& gpu) {
    CUcontext current = nullptr;
    UFUNC_CUDA(CtxGetCurrent, &current);
    if (current == gpu.context) return;
    UFUNC_CUDA(CtxPushCurrent, gpu.context);
    pushed_ = true;
  }
  context_scope(const context_scope&) = delete;
  context_scope& operator=(const context_scope&) = delete;
  ~context_scope() {
    CUcontext popped = nullptr;
    if (pushed_) driver.CtxPopCurrent(&popped);
  }

 private:
  relaxed_capture_scope relaxed_;
  bool pushed_ = false;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
