// See open_device.hpp.
#include "open_device.hpp"

#include "../launch/launch.hpp"
#include "../memory/kept_boards.hpp"
#include "../memory/memory.hpp"
#include "../memory/retired_allocations.hpp"
#include "../modules/modules.hpp"
#include "../staging/pinned_buffers.hpp"
#include "../system/roomy_stack.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <chrono>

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

// The registry's lock protects it.
start_record& start_of(int ordinal) {
  static auto* const starts = new std::array<start_record, max_devices>;
  return (*starts)[static_cast<std::size_t>(ordinal)];
}

bool is_possible_ordinal(int ordinal) { return ordinal >= 0 && ordinal < max_devices; }

// It may be repeated after a failure.
void finish_device(device& gpu, CUdevice handle) {
  const context_scope context(gpu);
  prepare_device(gpu, handle);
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
  gpu.retired = new retired_allocations(gpu);
  gpu.staging = new pinned_buffers;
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
  start_record& start = start_of(ordinal);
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

bool failed_to_start(int ordinal) {
  const driver_status& status = load_driver();
  if (!status.usable || !is_possible_ordinal(ordinal)) return status.broken;
  const std::scoped_lock lock(known_devices().lock);
  return !start_of(ordinal).failure.empty();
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
