// Device memory from our pool, or straight from the driver on a device that has no pools.
#include "memory.hpp"

#include "kept_boards.hpp"
#include "retired_allocations.hpp"

#include <span>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Room for the partial results of a fold over two gigabytes.
constexpr std::size_t spare_bytes = std::size_t{2} << 20;

bool try_take(spare_buffer& spare) { return !spare.is_taken.exchange(true, std::memory_order_acquire); }
void give_back(spare_buffer& spare) { spare.is_taken.store(false, std::memory_order_release); }

std::span<spare_buffer> spares_of(device& gpu, CUstream stream) {
  if (stream == nullptr) return gpu.legacy_spares;
  if (stream == gpu.host_data_stream) return gpu.host_data_spares;
  return {};
}

template <class Visit>
void for_each_idle_spare(device& gpu, const Visit& visit) {
  for (CUstream stream : {CUstream{}, gpu.host_data_stream}) {
    for (spare_buffer& spare : spares_of(gpu, stream)) {
      if (!try_take(spare)) continue;
      if (spare.data != nullptr) visit(spare.data);
      give_back(spare);
    }
  }
}

// Waits for all that ufunc has queued. Waiting for the whole device would void any capture.
void wait_for_own_work(device& gpu) {
  std::vector<mark_pointer> marks = gpu.marks->all();
  marks.push_back(mark_legacy_stream(gpu, false));
  for (const mark_pointer& mark : marks) UFUNC_CUDA(EventSynchronize, mark->event());
  for (CUstream stream : {gpu.host_data_stream, gpu.side_stream}) UFUNC_CUDA(StreamSynchronize, stream);
}

int try_allocate(device& gpu, CUdeviceptr& address, std::size_t bytes, CUstream stream) {
  return gpu.pool != nullptr ? driver.MemAllocFromPoolAsync(&address, bytes, gpu.pool, stream)
                             : driver.MemAlloc(&address, bytes);
}

// Null if the stream or the size does not suit, all are in use, or there is no room for a new one.
spare_buffer* take_spare(device& gpu, std::size_t bytes, CUstream stream) {
  if (bytes == 0 || bytes > spare_bytes) return nullptr;
  for (spare_buffer& spare : spares_of(gpu, stream)) {
    if (!try_take(spare)) continue;
    if (spare.data != nullptr) return &spare;
    // In the pool it would pin a far larger allocation.
    if (CUdeviceptr address = 0; driver.MemAlloc(&address, spare_bytes) == CUDA_SUCCESS) {
      spare.data = as_pointer(address);
      return &spare;
    }
    give_back(spare);
    break;
  }
  return nullptr;
}

std::size_t pool_attribute(const device& gpu, CUmemPool_attribute which) {
  cuuint64_t value = 0;
  if (gpu.pool != nullptr) UFUNC_CUDA(MemPoolGetAttribute, gpu.pool, which, &value);
  return value;
}

}  // namespace

std::byte* allocate_bytes(device& gpu, std::size_t bytes, CUstream stream) {
  if (bytes == 0) return nullptr;
  const bool is_captured = is_capturing(stream);
  if (gpu.pool == nullptr && is_captured) refuse_capture("it needs temporary memory");
  if (!is_captured) gpu.retired->free_for(stream, bytes);
  CUdeviceptr address = 0;
  int result = try_allocate(gpu, address, bytes, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY && !is_captured) {
    trim_pool(gpu);
    result = try_allocate(gpu, address, bytes, stream);
    // A failed attempt may leave the pool holding all that it could get.
    if (result == CUDA_ERROR_OUT_OF_MEMORY) trim_pool(gpu);
  }
  // A size beyond the address space is "invalid" to the driver.
  const bool is_too_large = result == CUDA_ERROR_INVALID_VALUE && bytes > measure_memory(gpu).total_bytes;
  if (result == CUDA_ERROR_OUT_OF_MEMORY || is_too_large) throw_out_of_memory(bytes, "");
  check(result, gpu.pool != nullptr ? "cuMemAllocFromPoolAsync" : "cuMemAlloc");
  return as_pointer(address);
}

void free_bytes(device& gpu, std::byte* data, CUstream stream) noexcept {
  if (data == nullptr) return;
  if (gpu.pool != nullptr && driver.MemFreeAsync(device_address(data), stream) == CUDA_SUCCESS) return;
  driver.StreamSynchronize(stream);
  driver.MemFree(device_address(data));
}

memory_totals measure_memory(device& gpu) {
  memory_totals totals;
  UFUNC_CUDA(MemGetInfo, &totals.free_bytes, &totals.total_bytes);
  totals.used_bytes = pool_attribute(gpu, CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
  totals.used_bytes -= std::min(totals.used_bytes, gpu.retired->bytes());
  const std::size_t reserved = pool_attribute(gpu, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
  totals.pooled_bytes = reserved > totals.used_bytes ? reserved - totals.used_bytes : 0;
  for_each_idle_spare(gpu, [&](std::byte* /*data*/) { totals.pooled_bytes += spare_bytes; });
  totals.pooled_bytes += gpu.boards->idle_bytes();
  return totals;
}

void trim_pool(device& gpu) {
  gpu.boards->release();
  gpu.retired->free_all();
  // A trim skips frees that the host has not seen finish.
  wait_for_own_work(gpu);
  // cuMemFree itself waits for the kernels that other threads have queued since.
  for_each_idle_spare(gpu, [](std::byte*& data) {
    if (driver.MemFree(device_address(data)) == CUDA_SUCCESS) data = nullptr;
  });
  if (gpu.pool != nullptr) UFUNC_CUDA(MemPoolTrimTo, gpu.pool, 0);
}

device_buffer::device_buffer(device& gpu, std::size_t bytes, CUstream stream)
    : gpu_(&gpu),
      stream_(stream),
      spare_(take_spare(gpu, bytes, stream)),
      data_(spare_ != nullptr ? spare_->data : allocate_bytes(gpu, bytes, stream)) {}

device_buffer::~device_buffer() {
  if (spare_ != nullptr) {
    give_back(*spare_);
  } else if (data_ != nullptr) {
    free_bytes(*gpu_, data_, stream_);
  }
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

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
