// A GPU and its primary context, which we share with cudart and whatever runs on it.
#pragma once

#include "driver.hpp"

#include <atomic>
#include <cstddef>
#include <string>

namespace ufunc::detail::cuda {

// What a launch policy may depend on. Plain values, so that a policy can be tested without a GPU.
struct device_limits {
  int architecture = 0;  // 90 for compute capability 9.0
  int multiprocessors = 0;
  int threads_per_multiprocessor = 0;
  int shared_bytes_per_block = 0;  // with the opt-in
  int shared_bytes_per_multiprocessor = 0;
  int l2_bytes = 0;
};

class stream_marks;
class staging_buffers;

// Made by open_device and never destroyed. After a cudaDeviceReset the ordinal gets a new one, so whatever is
// cached for a context is keyed on this object's address.
struct device {
  int ordinal = 0;
  std::string name;
  device_limits limits;
  CUcontext context = nullptr;
  unsigned long long context_id = 0;
  CUmemoryPool pool = nullptr;  // null where the device has no pools
  stream_marks* marks = nullptr;
  staging_buffers* staging = nullptr;
  // The driver's code for the fault that killed the context, or 0. Set by whichever thread meets it.
  std::atomic<int> fault{0};
};

// Loads the driver and readies the device if need be; cheap afterwards. Throws gpu_unavailable.
device& open_device(int ordinal);

// The device if it has been opened, whatever has become of it since. Never loads the driver.
device* find_open_device(int ordinal) noexcept;

// One more than the highest ordinal that can be opened.
inline constexpr int max_devices = 64;

// The device of this thread's current context, or 0. The driver must be usable.
int current_ordinal() noexcept;

// Whether a driver call on the device is safe: there has been no fork, fault or reset.
bool is_alive(const device& gpu) noexcept;

// Makes the device's context current for a scope, and leaves the thread as it found it.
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
  bool pushed_ = false;
};

}  // namespace ufunc::detail::cuda
