// See diagnose.hpp.
#include "diagnose.hpp"

#include "../memory/memory.hpp"
#include "../modules/nvrtc.hpp"
#include "open_device.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

std::string version_in_words(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

std::string describe_device(int ordinal) {
  try {
    device& gpu = open_device(ordinal);
    const context_scope context(gpu);
    const memory_totals memory = measure_memory(gpu);
    return fmt::format("{}, sm_{}, {} of {} MiB free", gpu.name, gpu.limits.architecture,
                       memory.free_bytes >> 20, memory.total_bytes >> 20);
  } catch (const error& failed) {
    return failed.what();
  }
}

}  // namespace

std::vector<int> visible_architectures() {
  const driver_status& status = load_driver();
  if (!status.usable) throw gpu_unavailable(status.reason);
  std::vector<int> architectures;
  for (int ordinal = 0; ordinal < status.device_count; ++ordinal) {
    CUdevice handle = 0;
    UFUNC_CUDA(DeviceGet, &handle, ordinal);
    int major = 0;
    int minor = 0;
    UFUNC_CUDA(DeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, handle);
    UFUNC_CUDA(DeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, handle);
    architectures.push_back((major * 10) + minor);
  }
  return architectures;
}

std::string diagnose_machine() {
  const driver_status& status = load_driver();
  std::string report = fmt::format("driver: {}", status.path.empty() ? "none is loaded" : status.path);
  report += status.version != 0 ? fmt::format(", for CUDA {}\n", version_in_words(status.version)) : "\n";
  if (!status.init_result.empty()) report += fmt::format("cuInit: {}\n", status.init_result);
  for (int ordinal = 0; status.usable && ordinal < status.device_count; ++ordinal) {
    report += fmt::format("gpu({}): {}\n", ordinal, describe_device(ordinal));
  }
  const nvrtc compiler;
  if (compiler.is_loaded())
    return report +
           fmt::format("nvrtc: {}, version {}\n", compiler.path(), version_in_words(compiler.version()));
  return report + fmt::format("nvrtc: {} (a program needs it only if none of its kernels suits the GPU)\n",
                              compiler.reason());
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
