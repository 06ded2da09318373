// Pooled, stream-ordered device memory. Whatever takes a device needs its context to be current.
#pragma once

#include "../driver/device.hpp"
#include "../driver/pointers.hpp"

#include <cstddef>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// 256-byte aligned, not cleared, and valid in `stream` from now on; null for 0 bytes. When memory runs out,
// the pool gives back what it holds and tries again; then this throws out_of_device_memory.
std::byte* allocate_bytes(device& gpu, std::size_t bytes, CUstream stream);

// Frees after the work that is queued in `stream`.
void free_bytes(device& gpu, std::byte* data, CUstream stream) noexcept;

struct memory_totals {
  std::size_t free_bytes = 0;  // of the whole device, as the driver sees it
  std::size_t total_bytes = 0;
  std::size_t used_bytes = 0;    // by our arrays and temporaries
  std::size_t pooled_bytes = 0;  // held by our pool or as spares, and not in use
};

memory_totals measure_memory(device& gpu);

// Waits for our own work, and gives idle spares and the pool's idle memory back to the driver.
void trim_pool(device& gpu);

// The pool of a device outlives a cudaDeviceReset. This gives back all of it that no array holds.
void release_stranded_pools() noexcept;

// Repeats a call that needs memory of the driver's own, after the pool has given back what it holds.
template <class Call>
int retry_with_pool_trimmed(device& gpu, const Call& call) {
  const int result = call();
  if (result != CUDA_ERROR_OUT_OF_MEMORY) return result;
  trim_pool(gpu);
  return call();
}

// Temporary memory for work in one stream. It may be destroyed as soon as that work is queued, and it can be
// captured in a graph. An allocation and its free hold up an H100 for 7 microseconds, so small buffers in the
// legacy stream and in the one for host data are spares, which the stream's own order makes safe to use
// again.
class device_buffer {
 public:
  device_buffer() = default;
  device_buffer(device& gpu, std::size_t bytes, CUstream stream);
  device_buffer(device_buffer&& other) noexcept { *this = std::move(other); }
  device_buffer& operator=(device_buffer&& other) noexcept {
    std::swap(gpu_, other.gpu_);
    std::swap(stream_, other.stream_);
    std::swap(data_, other.data_);
    std::swap(spare_, other.spare_);
    return *this;
  }
  device_buffer(const device_buffer&) = delete;
  device_buffer& operator=(const device_buffer&) = delete;
  ~device_buffer();

  std::byte* data() const { return data_; }
  CUdeviceptr address() const { return device_address(data_); }

 private:
  device* gpu_ = nullptr;
  CUstream stream_ = nullptr;
  spare_buffer* spare_ = nullptr;
  std::byte* data_ = nullptr;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
