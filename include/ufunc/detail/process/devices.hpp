// From a place or a pointer to a device ordinal.
#pragma once

#include <ufunc/detail/process/settings.hpp>
#include <ufunc/detail/seams/backend.hpp>

#include <dlfcn.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline gpu_report report_on(place which) noexcept {
  if (backend* runtime = gpu_backend()) return runtime->status(which);
  gpu_report report;
  report.reason =
      "this program was built without GPU support; build it with ufunc_compile or ufuncc on a machine that "
      "has the CUDA toolkit";
  return report;
}

inline int try_gpu(place which) noexcept {
  backend* runtime = gpu_backend();
  return runtime != nullptr ? runtime->open(which) : on_host;
}

inline int require_gpu(place which) {
  int device = try_gpu(which);
  if (device != on_host) return device;
  // Only a report tries again at once, after a start that failed for want of memory.
  const gpu_report report = report_on(which);
  if (report.available) device = try_gpu(which);
  if (device == on_host) fail<gpu_unavailable>("ufunc: cannot use ", which, ": ", report.reason);
  return device;
}

// For an array that is on a GPU. A header-only binary may have been handed one by a plugin.
inline backend& backend_of_gpu_data() {
  backend* runtime = gpu_backend();
  if (runtime == nullptr) {
    fail<gpu_unavailable>(
        "ufunc: this array is in GPU memory, but the code that uses it was built without GPU support; build "
        "that with ufuncc too, or have the library that made the array bring it to the CPU");
  }
  return *runtime;
}

// Where `to` and the makers put an array.
inline int device_for_new_array(place where) {
  if (where.is_automatic()) where = settings().target;
  if (where.is_cpu()) return on_host;
  return where.is_gpu() ? require_gpu(where) : try_gpu(gpu);
}

inline int device_of(const void* pointer) noexcept {
  backend* runtime = gpu_backend();
  return runtime != nullptr && pointer != nullptr ? runtime->locate(pointer) : on_host;
}

// A std::span or the like may be over GPU memory. One over managed memory stays the host's.
inline int device_of_borrowed(const void* pointer) noexcept {
  const int device = device_of(pointer);
  return device != on_host && !gpu_backend()->is_managed(pointer) ? device : on_host;
}

inline bool is_shared_with_gpu(const void* pointer) noexcept {
  backend* runtime = gpu_backend();
  return runtime != nullptr && pointer != nullptr && runtime->is_shared_with_gpu(pointer);
}

inline bool is_driver_loaded() noexcept {
#if __GLIBC__ == 2 && __GLIBC_MINOR__ < 34
  return false;  // dlopen would need -ldl
#else
  return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) != nullptr;
#endif
}

// A device_span over host memory is taken for what it is, so that a program still runs without a GPU.
inline int device_of_span(const void* pointer) {
  if (gpu_backend() == nullptr && pointer != nullptr && is_driver_loaded()) require_gpu(gpu);
  return device_of(pointer);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
