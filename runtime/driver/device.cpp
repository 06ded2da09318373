// Readies each GPU once, and notices when its context has gone.
#include "device.hpp"

#include "../kernels/copy_sites.hpp"
#include "../memory/kept_boards.hpp"
#include "../memory/retired_blocks.hpp"
#include "../modules/modules.hpp"
#include "../roomy_stack.hpp"
#include "../staging/pinned_slots.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <array>
#include <chrono>
#include <deque>
#include <limits>
#include <mutex>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Written under the registry's lock; read by every call without it.
std::array<std::atomic<device*>, max_devices> open_devices{};

using start_clock = std::chrono::steady_clock;

// The attempts to start one device.
struct start_record {
  device* unfinished = nullptr;  // it has a context, and the next attempt goes on from there
  std::string failure;
  bool is_for_good = false;
  start_clock::time_point pause_end;
};

struct device_registry {
  std::mutex lock;
  std::array<start_record, max_devices> starts;
  std::deque<device> all;  // arrays may outlive a reset, and they point here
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

// It may be repeated after a failure.
void finish_device(device& gpu, CUdevice handle) {
  const context_scope context(gpu);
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
  // A device that cannot even copy is of no use for arrays either.
  if (const char* reason = load_code(copy_code(0), gpu)) throw gpu_unavailable(reason);
}

// Returns null, with the cause in `start`, if there is no context to be had.
device* begin_device(device_registry& registry, int ordinal, CUdevice handle, start_record& start) {
  CUcontext context = nullptr;
  const int retained = driver.DevicePrimaryCtxRetain(&context, handle);
  if (retained != CUDA_SUCCESS) {
    start.failure = fmt::format("gpu({}) gives no context: cuDevicePrimaryCtxRetain failed with {}; {}",
                                ordinal, describe_result(retained), fix_for_start_failure(retained));
    start.is_for_good = retained != CUDA_ERROR_OUT_OF_MEMORY && retained != CUDA_ERROR_DEVICE_UNAVAILABLE;
    // An attempt takes about 0.1 s.
    start.pause_end = start_clock::now() + std::chrono::seconds(2);
    return nullptr;
  }
  device& gpu = registry.all.emplace_back();
  gpu.ordinal = ordinal;
  gpu.context = context;
  gpu.marks = new stream_marks(gpu);
  gpu.retired = new retired_blocks(gpu);
  gpu.staging = new pinned_slots;
  gpu.boards = new kept_boards;
  return &gpu;
}

// Returns null, with the cause in `start`, if it fails.
device* start_device(device_registry& registry, int ordinal, start_record& start) {
  CUdevice handle = 0;
  try {
    const relaxed_capture_scope relaxed;
    UFUNC_CUDA(DeviceGet, &handle, ordinal);
    if (start.unfinished == nullptr || !is_alive(*start.unfinished))
      start.unfinished = begin_device(registry, ordinal, handle, start);
    if (start.unfinished == nullptr) return nullptr;
    finish_device(*start.unfinished, handle);
    return std::exchange(start, {}).unfinished;
  } catch (const out_of_device_memory& full) {
    start.failure = full.what();
  } catch (const error& failed) {
    start.failure = failed.what();
    start.is_for_good = true;
    if (start.unfinished == nullptr) return nullptr;
    if (start.unfinished->pool != nullptr)
      driver.MemPoolDestroy(std::exchange(start.unfinished->pool, nullptr));
    driver.DevicePrimaryCtxRelease(handle);
  }
  return nullptr;
}

bool has_been_reset(const device& gpu) {
  unsigned long long id = gpu.context_id;
  const int result = driver.CtxGetId(gpu.context, &id);
  return result == CUDA_SUCCESS
             ? id != gpu.context_id
             : result == CUDA_ERROR_CONTEXT_IS_DESTROYED || result == CUDA_ERROR_INVALID_CONTEXT;
}

device& open_device_slowly(int ordinal, bool is_urgent) {
  const driver_status& status = load_driver();
  if (!status.usable) throw gpu_unavailable(status.reason);
  if (const int fault = fatal_fault.load()) throw_driver_error(fault, "");
  if (!is_possible_ordinal(ordinal) || ordinal >= status.device_count) {
    throw gpu_unavailable(fmt::format(
        "there is no gpu({}): this process sees {} CUDA device{}, numbered from 0; check the ordinal "
        "and CUDA_VISIBLE_DEVICES",
        ordinal, status.device_count, status.device_count == 1 ? "" : "s"));
  }
  // The new context may need their memory, and some of it can be freed only once there is one.
  release_stranded_pools();
  device_registry& registry = known_devices();
  std::unique_lock lock(registry.lock);
  if (device* raced = find_open_device(ordinal)) return *raced;
  start_record& start = registry.starts[static_cast<std::size_t>(ordinal)];
  const bool may_try = !start.is_for_good && (is_urgent || start_clock::now() >= start.pause_end);
  device* const gpu =
      may_try ? on_roomy_stack([&] { return start_device(registry, ordinal, start); }) : nullptr;
  if (gpu == nullptr) throw gpu_unavailable(start.failure);
  open_devices[static_cast<std::size_t>(ordinal)].store(gpu, std::memory_order_release);
  lock.unlock();
  const context_scope context(*gpu);
  release_stranded_pools();
  return *gpu;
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
  return gpu != nullptr ? *gpu : open_device_slowly(ordinal, true);
}

device& opened_device(int ordinal) noexcept {
  return *open_devices[static_cast<std::size_t>(ordinal)].load(std::memory_order_acquire);
}

device* try_open_device(int ordinal) noexcept {
  if (device* gpu = find_open_device(ordinal)) {
    notice_fault(*gpu);
    return fatal_fault.load(std::memory_order_relaxed) == 0 ? gpu : nullptr;
  }
  try {
    // A machine without a GPU comes this way at every large call, so spare it the exception.
    return load_driver().usable ? &open_device_slowly(ordinal, false) : nullptr;
  } catch (const std::exception&) {
    return nullptr;
  }
}

// Every call that names a stream gives the fault, and this is the cheapest.
void notice_fault(const device& gpu) noexcept {
  CUstreamCaptureStatus unused = CU_STREAM_CAPTURE_STATUS_NONE;
  if (const int result = driver.StreamIsCapturing(gpu.side_stream, &unused); result != CUDA_SUCCESS)
    note_if_fatal(result);
}

void release_stranded_pools() noexcept {
  if (is_forked_child() || fatal_fault.load() != 0) return;
  device_registry& registry = known_devices();
  const std::scoped_lock lock(registry.lock);
  for (device& gpu : registry.all) {
    if (gpu.pool == nullptr || gpu.is_pool_gone || !has_been_reset(gpu)) continue;
    const relaxed_capture_scope relaxed;
    gpu.retired->free_after_reset();
    driver.MemPoolTrimTo(gpu.pool, 0);
    cuuint64_t used = 1;
    driver.MemPoolGetAttribute(gpu.pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
    gpu.is_pool_gone = used == 0 && driver.MemPoolDestroy(gpu.pool) == CUDA_SUCCESS;
  }
}

bool failed_to_start(int ordinal) {
  const driver_status& status = load_driver();
  if (!status.usable || !is_possible_ordinal(ordinal)) return status.broken;
  device_registry& registry = known_devices();
  const std::scoped_lock lock(registry.lock);
  return !registry.starts[static_cast<std::size_t>(ordinal)].failure.empty();
}

bool is_start_free() noexcept {
  if (is_forked_child()) return true;
  if (pointer_query_if_loaded() == nullptr) return is_driver_out_of_reach();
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

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
