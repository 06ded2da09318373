// A GPU and its primary context, which we share with cudart and whatever runs on it.
#pragma once

#include "../policy/policy.hpp"
#include "driver.hpp"

#include <array>
#include <deque>
#include <mutex>
#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// See device_buffer. Whoever sets `is_taken` owns `data` until it clears it again.
struct spare_buffer {
  std::atomic<bool> is_taken{false};
  std::byte* data = nullptr;
};

// The layers above keep their state for each device in these, which open_device makes.
class stream_marks;
class retired_allocations;
class pinned_buffers;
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
  retired_allocations* retired = nullptr;
  pinned_buffers* staging = nullptr;
  kept_boards* boards = nullptr;
  std::array<spare_buffer, 4> legacy_spares;
  std::array<spare_buffer, 2> host_data_spares;
};

// Every device that has been given a context. Arrays may outlive a reset, and they point here.
struct device_registry {
  std::mutex lock;  // protects `all`, and is held while a device is started
  std::deque<device> all;
};

device_registry& known_devices();

// Asks the driver what the device is like, and makes its pool and its streams. The device's context must be
// current. It may be repeated after a failure.
void prepare_device(device& gpu, CUdevice handle);

bool has_been_reset(const device& gpu);

// Sets `fatal_fault` if some kernel has faulted on the device, without waiting for any.
void notice_fault(const device& gpu) noexcept;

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
