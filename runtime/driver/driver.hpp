// The CUDA driver's entry points. The library is opened at run time, so that a program starts without it.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <cuda.h>
#include <cudaTypedefs.h>

#include <atomic>
#include <cstddef>
#include <string>

// X(name, suffix of the exported symbol, version of its signature). Each is pinned to the oldest version that
// does the job; all exist in CUDA 12.0. cuda.h defines many of the names as macros, so X only pastes them.
#define UFUNC_DRIVER_ENTRY_POINTS(X)          \
  X(Init, , 2000)                             \
  X(DriverGetVersion, , 2020)                 \
  X(DeviceGetCount, , 2000)                   \
  X(DeviceGet, , 2000)                        \
  X(DeviceGetName, , 2000)                    \
  X(DeviceGetAttribute, , 2000)               \
  X(DevicePrimaryCtxRetain, , 7000)           \
  X(DevicePrimaryCtxRelease, _v2, 11000)      \
  X(DevicePrimaryCtxGetState, , 7000)         \
  X(CtxGetCurrent, , 4000)                    \
  X(CtxGetDevice, , 2000)                     \
  X(CtxGetId, , 12000)                        \
  X(CtxPushCurrent, _v2, 4000)                \
  X(CtxPopCurrent, _v2, 4000)                 \
  X(CtxSynchronize, , 2000)                   \
  X(CtxGetLimit, , 3010)                      \
  X(CtxSetLimit, , 3010)                      \
  X(ModuleLoadData, , 2000)                   \
  X(ModuleGetFunction, , 2000)                \
  X(LaunchKernel, , 4000)                     \
  X(MemGetInfo, _v2, 3020)                    \
  X(MemAlloc, _v2, 3020)                      \
  X(MemFree, _v2, 3020)                       \
  X(MemHostAlloc, , 2020)                     \
  X(MemFreeHost, , 2000)                      \
  X(MemPoolCreate, , 11020)                   \
  X(MemPoolDestroy, , 11020)                  \
  X(MemPoolSetAttribute, , 11020)             \
  X(MemPoolGetAttribute, , 11020)             \
  X(MemPoolTrimTo, , 11020)                   \
  X(MemAllocFromPoolAsync, , 11020)           \
  X(MemFreeAsync, , 11020)                    \
  X(MemcpyHtoDAsync, _v2, 3020)               \
  X(MemcpyDtoHAsync, _v2, 3020)               \
  X(MemsetD8Async, , 3020)                    \
  X(PointerGetAttributes, , 7000)             \
  X(StreamCreate, , 2000)                     \
  X(StreamGetId, , 12000)                     \
  X(StreamSynchronize, , 2000)                \
  X(StreamWaitEvent, , 3020)                  \
  X(StreamIsCapturing, , 10000)               \
  X(ThreadExchangeStreamCaptureMode, , 10010) \
  X(EventCreate, , 2000)                      \
  X(EventDestroy, _v2, 4000)                  \
  X(EventRecord, , 2000)                      \
  X(EventQuery, , 2000)                       \
  X(EventSynchronize, , 2000)

// UFUNC_CUDA(LaunchKernel, ...) calls cuLaunchKernel and throws if it fails.
#define UFUNC_CUDA(name, ...) \
  ::ufunc::detail::cuda::check(::ufunc::detail::cuda::driver.name(__VA_ARGS__), "cu" #name)

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Results are ints because real drivers return values outside CUresult.
template <class Pointer>
struct returning_int;
template <class... Parameters>
struct returning_int<CUresult (*)(Parameters...)> {
  using type = int (*)(Parameters...);
};

struct entry_points {
#define UFUNC_DECLARE_ENTRY_POINT(name, suffix, version) returning_int<PFN_cu##name##_v##version>::type name;
  UFUNC_DRIVER_ENTRY_POINTS(UFUNC_DECLARE_ENTRY_POINT)
#undef UFUNC_DECLARE_ENTRY_POINT
};

// Written once, by load_driver. Whoever holds a `device` may read it.
extern entry_points driver;

struct driver_status {
  bool usable = false;
  bool broken = false;  // present but unusable, as opposed to absent or without a device
  std::string reason;   // why it is not usable, with the fix
  std::string path;     // of the library, if there is one
  std::string init_result;
  int version = 0;
  int device_count = 0;
};

// Opens and initialises the driver, the first time. In a forked child the answer is "not usable".
const driver_status& load_driver();

// Whether it is known, without loading the driver, that there is none to load.
bool is_driver_out_of_reach();

// Whether this process is a child forked after the driver was loaded. It must then make no driver call.
bool is_forked_child() noexcept;

// cuPointerGetAttributes if anybody has loaded the driver, else null. Neither loads nor initialises it.
decltype(entry_points::PointerGetAttributes) pointer_query_if_loaded() noexcept;

// "803 (CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)". The names are ours, because a stub cannot give its own.
std::string describe_result(int result);

// What to do about a failure of cuInit or of creating a context.
const char* fix_for_start_failure(int result);

// The driver's code for the fault that has killed CUDA in this process, or 0. Set by whoever meets it first.
extern std::atomic<int> fatal_fault;

// Sets `fatal_fault` if the result is such a fault, and says whether it is.
bool note_if_fatal(int result) noexcept;

// Throws gpu_unavailable for a failed call, or out_of_device_memory, and sets `fatal_fault` if need be.
[[noreturn]] void throw_driver_error(int result, const char* call);

// `requested` is 0 if the driver wanted the memory for itself. Needs a current context.
[[noreturn]] void throw_out_of_memory(std::size_t requested, const char* call);

inline void check(int result, const char* call) {
  if (result != CUDA_SUCCESS) [[unlikely]] {
    throw_driver_error(result, call);
  }
}

// The runtime knows the legacy stream by one name only, which is null.
inline CUstream as_stream(void* handle) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's own constant
  return handle == CU_STREAM_LEGACY ? nullptr : static_cast<CUstream>(handle);
}

inline CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

inline std::byte* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<std::byte*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's own type
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
