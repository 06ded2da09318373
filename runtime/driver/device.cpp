// See device.hpp.
#include "device.hpp"

#include <limits>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

int attribute_of(CUdevice handle, CUdevice_attribute which) {
  int value = 0;
  UFUNC_CUDA(DeviceGetAttribute, &value, which, handle);
  return value;
}

device_limits limits_of(CUdevice handle) {
  const auto get = [handle](CUdevice_attribute which) { return attribute_of(handle, which); };
  return {.architecture = (get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10) +
                          get(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          .multiprocessors = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          // Kilohertz and bits, on both edges of the clock.
          .memory_bytes_a_second = 2e3 * get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                   get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
          .reads_pageable_memory = get(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0};
}

// A pool of our own, because raising the default pool's threshold would affect other libraries.
void create_pool(device& gpu) {
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = gpu.ordinal;
  // This fails where the address space is limited; plain allocations still work there.
  if (driver.MemPoolCreate(&gpu.pool, &properties) != CUDA_SUCCESS) {
    gpu.pool = nullptr;
    // It also fails on a full GPU, which must not be left without a pool for good.
    constexpr std::size_t bytes_for_a_pool = std::size_t{64} << 20;
    std::size_t free = 0;
    std::size_t total = 0;
    UFUNC_CUDA(MemGetInfo, &free, &total);
    if (free < bytes_for_a_pool && total > bytes_for_a_pool) throw_out_of_memory(0, "cuMemPoolCreate");
    return;
  }
}

void create_stream_once(CUstream& stream, unsigned flags) {
  CUstream made = stream;
  if (made == nullptr) UFUNC_CUDA(StreamCreate, &made, flags);
  stream = made;
}

}  // namespace

device_registry& known_devices() {
  static auto* const registry = new device_registry;
  return *registry;
}

void prepare_device(device& gpu, CUdevice handle) {
  std::array<char, 256> name{};
  UFUNC_CUDA(DeviceGetName, name.data(), static_cast<int>(name.size()) - 1, handle);
  gpu.name = name.data();
  gpu.limits = limits_of(handle);
  gpu.tuning = policy_for(gpu.limits.architecture);
  UFUNC_CUDA(CtxGetId, gpu.context, &gpu.context_id);
  if (gpu.pool == nullptr && attribute_of(handle, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0)
    create_pool(gpu);
  cuuint64_t keep_everything = std::numeric_limits<cuuint64_t>::max();
  if (gpu.pool != nullptr)
    UFUNC_CUDA(MemPoolSetAttribute, gpu.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything);
  create_stream_once(gpu.host_data_stream, CU_STREAM_DEFAULT);
  create_stream_once(gpu.legacy_follower, CU_STREAM_DEFAULT);
  create_stream_once(gpu.side_stream, CU_STREAM_NON_BLOCKING);
}

// cudaDeviceReset destroys the context despite our retain. The handle stays the same, but not the id.
bool is_alive(const device& gpu) noexcept {
  if (is_forked_child() || fatal_fault.load(std::memory_order_relaxed) != 0) return false;
  unsigned long long id = 0;
  return driver.CtxGetId(gpu.context, &id) == CUDA_SUCCESS && id == gpu.context_id;
}

bool has_been_reset(const device& gpu) {
  unsigned long long id = gpu.context_id;
  const int result = driver.CtxGetId(gpu.context, &id);
  return result == CUDA_SUCCESS
             ? id != gpu.context_id
             : result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
}

// Every call that names a stream gives the fault, and this is the cheapest.
void notice_fault(const device& gpu) noexcept {
  CUstreamCaptureStatus unused = CU_STREAM_CAPTURE_STATUS_NONE;
  if (const int result = driver.StreamIsCapturing(gpu.side_stream, &unused); result != CUDA_SUCCESS)
    note_if_fatal(result);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
