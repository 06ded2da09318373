// Readies each GPU once, and notices when its context has gone.
#include "device.hpp"

#include "../kernels/copy_sites.hpp"
#include "../memory/kept_boards.hpp"
#include "../memory/stream_order.hpp"
#include "../modules/modules.hpp"
#include "../staging/pinned_slots.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <array>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

namespace ufunc::detail::cuda {
namespace {

// Written under the registry's lock; read by every call without it.
std::array<std::atomic<device*>, max_devices> open_devices{};

struct device_registry {
  std::mutex lock;
  std::array<std::string, max_devices> failures;  // kept, so that `automatic` does not try at every call
  std::vector<device*> all;                       // arrays may outlive a reset, and they point here
};

device_registry& known_devices() {
  static auto* const registry = new device_registry;
  return *registry;
}

bool is_possible_ordinal(int ordinal) { return ordinal >= 0 && ordinal < max_devices; }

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
    return;
  }
  cuuint64_t keep_everything = std::numeric_limits<cuuint64_t>::max();
  UFUNC_CUDA(MemPoolSetAttribute, gpu.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_everything);
}

void fill_in_device(device& gpu, CUdevice handle) {
  const context_scope context(gpu);
  const relaxed_capture_scope relaxed;
  std::array<char, 256> name{};
  UFUNC_CUDA(DeviceGetName, name.data(), static_cast<int>(name.size()) - 1, handle);
  gpu.name = name.data();
  gpu.limits = limits_of(handle);
  UFUNC_CUDA(CtxGetId, gpu.context, &gpu.context_id);
  if (attribute_of(handle, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0) create_pool(gpu);
  UFUNC_CUDA(StreamCreate, &gpu.side_stream, CU_STREAM_NON_BLOCKING);
  gpu.marks = new stream_marks(gpu);
  gpu.staging = new pinned_slots;
  gpu.boards = new kept_boards;
}

device* create_device(int ordinal) {
  auto gpu = std::make_unique<device>();
  gpu->ordinal = ordinal;
  CUdevice handle = 0;
  UFUNC_CUDA(DeviceGet, &handle, ordinal);
  const int retained = driver.DevicePrimaryCtxRetain(&gpu->context, handle);
  if (retained != CUDA_SUCCESS) {
    throw gpu_unavailable(fmt::format("gpu({}) gives no context: cuDevicePrimaryCtxRetain failed with {}; {}",
                                      ordinal, describe_result(retained), fix_for_start_failure(retained)));
  }
  try {
    fill_in_device(*gpu, handle);
  } catch (...) {
    if (gpu->pool != nullptr) driver.MemPoolDestroy(gpu->pool);
    driver.DevicePrimaryCtxRelease(handle);
    throw;
  }
  return gpu.release();
}

device& open_device_slowly(int ordinal) {
  const driver_status& status = load_driver();
  if (!status.usable) throw gpu_unavailable(status.reason);
  if (const int fault = fatal_fault.load()) throw_driver_error(fault, "");
  if (!is_possible_ordinal(ordinal) || ordinal >= status.device_count) {
    throw gpu_unavailable(fmt::format(
        "there is no gpu({}): this process sees {} CUDA device{}, numbered from 0; check the ordinal "
        "and CUDA_VISIBLE_DEVICES",
        ordinal, status.device_count, status.device_count == 1 ? "" : "s"));
  }
  device_registry& registry = known_devices();
  const std::scoped_lock lock(registry.lock);
  if (device* raced = find_open_device(ordinal)) return *raced;
  const auto index = static_cast<std::size_t>(ordinal);
  if (registry.failures[index].empty()) {
    try {
      device* gpu = registry.all.emplace_back(create_device(ordinal));
      // A device that cannot even copy is of no use for arrays either.
      if (const char* reason = load_code(copy_code(0), *gpu)) throw gpu_unavailable(reason);
      open_devices[index].store(gpu, std::memory_order_release);
      return *gpu;
    } catch (const error& failed) {
      registry.failures[index] = failed.what();
    }
  }
  throw gpu_unavailable(registry.failures[index]);
}

}  // namespace

// cudaDeviceReset destroys the context despite our retain. The handle stays the same, but not the id.
bool is_alive(const device& gpu) noexcept {
  if (is_forked_child() || fatal_fault.load(std::memory_order_relaxed) != 0) return false;
  unsigned long long id = 0;
  return driver.CtxGetId(gpu.context, &id) == CUDA_SUCCESS && id == gpu.context_id;
}

device* find_open_device(int ordinal) noexcept {
  if (!is_possible_ordinal(ordinal)) return nullptr;
  device* gpu = open_devices[static_cast<std::size_t>(ordinal)].load(std::memory_order_acquire);
  return gpu != nullptr && is_alive(*gpu) ? gpu : nullptr;
}

device& open_device(int ordinal) {
  device* gpu = find_open_device(ordinal);
  return gpu != nullptr ? *gpu : open_device_slowly(ordinal);
}

device& opened_device(int ordinal) noexcept {
  return *open_devices[static_cast<std::size_t>(ordinal)].load(std::memory_order_acquire);
}

device* try_open_device(int ordinal) noexcept {
  if (device* gpu = find_open_device(ordinal)) return gpu;
  try {
    // A machine without a GPU comes this way at every large call, so spare it the exception.
    return load_driver().usable ? &open_device_slowly(ordinal) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

bool failed_to_start(int ordinal) {
  const driver_status& status = load_driver();
  if (!status.usable || !is_possible_ordinal(ordinal)) return status.broken;
  device_registry& registry = known_devices();
  const std::scoped_lock lock(registry.lock);
  return !registry.failures[static_cast<std::size_t>(ordinal)].empty();
}

bool is_start_free() noexcept {
  if (is_forked_child()) return true;
  if (pointer_query_if_loaded() == nullptr) return false;
  if (!load_driver().usable || fatal_fault.load() != 0) return true;
  unsigned flags = 0;
  int is_active = 0;
  return driver.DevicePrimaryCtxGetState(current_ordinal(), &flags, &is_active) != CUDA_SUCCESS ||
         is_active != 0;
}

int current_ordinal() noexcept {
  const driver_status& status = load_driver();
  if (!status.usable || status.device_count == 1) return 0;
  CUdevice current = 0;
  return driver.CtxGetDevice(&current) == CUDA_SUCCESS ? current : preferred_ordinal % status.device_count;
}

}  // namespace ufunc::detail::cuda
