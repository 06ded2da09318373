// The driver's error codes in words, and as the library's exceptions.
#include "driver.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

std::atomic<int> fatal_fault{0};

namespace {

struct known_result {
  int code;
  const char* name;  // after CUDA_ERROR_
  bool is_fatal = false;
};

constexpr auto known_results = std::to_array<known_result>({
    {1, "INVALID_VALUE"},
    {2, "OUT_OF_MEMORY"},
    {3, "NOT_INITIALIZED"},
    {4, "DEINITIALIZED"},
    {34, "STUB_LIBRARY"},
    {46, "DEVICE_UNAVAILABLE"},
    {100, "NO_DEVICE"},
    {101, "INVALID_DEVICE"},
    {200, "INVALID_IMAGE"},
    {201, "INVALID_CONTEXT"},
    {209, "NO_BINARY_FOR_GPU"},
    {214, "ECC_UNCORRECTABLE", true},
    {218, "INVALID_PTX"},
    {220, "NVLINK_UNCORRECTABLE", true},
    {221, "JIT_COMPILER_NOT_FOUND"},
    {222, "UNSUPPORTED_PTX_VERSION"},
    {226, "CONTAINED", true},
    {304, "OPERATING_SYSTEM"},
    {400, "INVALID_HANDLE"},
    {500, "NOT_FOUND"},
    {700, "ILLEGAL_ADDRESS", true},
    {701, "LAUNCH_OUT_OF_RESOURCES"},
    {702, "LAUNCH_TIMEOUT", true},
    {709, "CONTEXT_IS_DESTROYED"},
    {710, "ASSERT", true},
    {714, "HARDWARE_STACK_ERROR", true},
    {715, "ILLEGAL_INSTRUCTION", true},
    {716, "MISALIGNED_ADDRESS", true},
    {717, "INVALID_ADDRESS_SPACE", true},
    {718, "INVALID_PC", true},
    {719, "LAUNCH_FAILED", true},
    {721, "TENSOR_MEMORY_LEAK", true},
    {801, "NOT_SUPPORTED"},
    {802, "SYSTEM_NOT_READY"},
    {803, "SYSTEM_DRIVER_MISMATCH"},
    {804, "COMPAT_NOT_SUPPORTED_ON_DEVICE"},
    {810, "MPS_CLIENT_TERMINATED", true},
    {900, "STREAM_CAPTURE_UNSUPPORTED"},
    {901, "STREAM_CAPTURE_INVALIDATED"},
    {905, "STREAM_CAPTURE_ISOLATION"},
    {906, "STREAM_CAPTURE_IMPLICIT"},
    {911, "EXTERNAL_DEVICE", true},
    {999, "UNKNOWN"},
});

const known_result* find_known_result(int result) {
  const auto* found = std::ranges::find(known_results, result, &known_result::code);
  return found == known_results.end() ? nullptr : found;
}

}  // namespace

std::string describe_result(int result) {
  if (result == CUDA_SUCCESS) return "success";
  const known_result* known = find_known_result(result);
  return known != nullptr ? fmt::format("error {} (CUDA_ERROR_{})", result, known->name)
                          : fmt::format("error {}", result);
}

const char* fix_for_start_failure(int result) {
  switch (result) {
    case -1:
    case CUDA_ERROR_STUB_LIBRARY:
      return "the toolkit's stub was loaded instead of the driver: take its 'stubs' folder off "
             "LD_LIBRARY_PATH";
    case CUDA_ERROR_OUT_OF_MEMORY: return "other programs hold the GPU's memory: see nvidia-smi";
    case CUDA_ERROR_NOT_INITIALIZED:
      return "this process was probably forked after CUDA was initialised: fork earlier, or use exec";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return "the GPU is in exclusive or prohibited mode: see nvidia-smi for who holds it";
    case CUDA_ERROR_NO_DEVICE: return "check CUDA_VISIBLE_DEVICES, and that a container is given the GPU";
    case CUDA_ERROR_SYSTEM_NOT_READY: return "install and start nvidia-fabricmanager";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "libcuda and the kernel module differ in version: reboot after a driver upgrade, or remove a "
             "stale libcuda from the library path";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "the cuda-compat package does not cover this GPU: remove it, or upgrade the host's driver";
    default: return "reload the nvidia_uvm kernel module or reboot, and check that nvidia-smi works";
  }
}

void throw_out_of_memory(std::size_t requested, const char* call) {
  std::size_t free = 0;
  std::size_t total = 0;
  driver.MemGetInfo(&free, &total);
  const std::string need = requested != 0 ? fmt::format("{} bytes were asked for", requested)
                                          : fmt::format("{} needed more", call);
  throw out_of_device_memory(
      fmt::format("out of GPU memory: {}, and {} of {} bytes are free; destroy arrays that are no longer "
                  "needed, or leave the data on the host, from where calls stream it through the GPU",
                  need, free, total),
      requested, free);
}

bool note_if_fatal(int result) noexcept {
  const known_result* known = find_known_result(result);
  if (known == nullptr || !known->is_fatal) return false;
  int first = 0;
  fatal_fault.compare_exchange_strong(first, result);
  return true;
}

void throw_driver_error(int result, const char* call) {
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw_out_of_memory(0, call);
  if (note_if_fatal(result)) {
    throw gpu_unavailable(
        fmt::format("the GPU is lost to this process after a fault, {}, in some kernel, perhaps another "
                    "library's; its data is gone until the process restarts; "
                    "run under compute-sanitizer to find the kernel",
                    describe_result(fatal_fault.load())));
  }
  throw gpu_unavailable(fmt::format("the CUDA driver's {} failed with {}", call, describe_result(result)));
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
