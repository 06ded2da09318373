// Device memory from our pool, or straight from the driver on a device that has no pools.
#include "memory.hpp"

#include "stream_order.hpp"

namespace ufunc::detail::cuda {
namespace {

int try_allocate(device& gpu, CUdeviceptr& address, std::size_t bytes, CUstream stream) {
  return gpu.pool != nullptr ? driver.MemAllocFromPoolAsync(&address, bytes, gpu.pool, stream)
                             : driver.MemAlloc(&address, bytes);
}

std::size_t pool_attribute(const device& gpu, CUmemPool_attribute which) {
  cuuint64_t value = 0;
  if (gpu.pool != nullptr) UFUNC_CUDA(MemPoolGetAttribute, gpu.pool, which, &value);
  return value;
}

}  // namespace

std::byte* allocate_bytes(device& gpu, std::size_t bytes, CUstream stream) {
  if (bytes == 0) return nullptr;
  if (gpu.pool == nullptr && is_capturing(stream)) refuse_capture("it needs temporary memory");
  const relaxed_capture_scope relaxed;
  CUdeviceptr address = 0;
  int result = try_allocate(gpu, address, bytes, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY && !is_capturing(stream)) {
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
  const relaxed_capture_scope relaxed;
  if (gpu.pool != nullptr && driver.MemFreeAsync(device_address(data), stream) == CUDA_SUCCESS) return;
  driver.StreamSynchronize(stream);
  driver.MemFree(device_address(data));
}

memory_totals measure_memory(device& gpu) {
  memory_totals totals;
  UFUNC_CUDA(MemGetInfo, &totals.free_bytes, &totals.total_bytes);
  totals.used_bytes = pool_attribute(gpu, CU_MEMPOOL_ATTR_USED_MEM_CURRENT);
  const std::size_t reserved = pool_attribute(gpu, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT);
  totals.pooled_bytes = reserved > totals.used_bytes ? reserved - totals.used_bytes : 0;
  return totals;
}

void trim_pool(device& gpu) {
  if (gpu.pool == nullptr) return;
  // A trim skips frees that the host has not seen finish.
  UFUNC_CUDA(CtxSynchronize);
  UFUNC_CUDA(MemPoolTrimTo, gpu.pool, 0);
}

}  // namespace ufunc::detail::cuda
