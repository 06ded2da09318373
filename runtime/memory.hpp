// Pooled, stream-ordered device memory. All of it needs the device's context to be current.
#pragma once

#include "device.hpp"

#include <cstddef>
#include <utility>

namespace ufunc::detail::cuda {

// 256-byte aligned, not cleared, and valid in `stream` from now on; null for 0 bytes. When memory runs out,
// the pool gives back what it holds and tries again; then this throws out_of_device_memory.
std::byte* allocate_bytes(device& gpu, std::size_t bytes, CUstream stream);

// Frees after the work that is queued in `stream`.
void free_bytes(device& gpu, std::byte* data, CUstream stream) noexcept;

// Temporary memory for work in one stream. It may be destroyed as soon as that work is queued, and it can be
// captured in a graph.
class scratch {
 public:
  scratch() = default;
  scratch(device& gpu, std::size_t bytes, CUstream stream)
      : gpu_(&gpu), stream_(stream), data_(allocate_bytes(gpu, bytes, stream)) {}
  scratch(scratch&& other) noexcept
      : gpu_(other.gpu_), stream_(other.stream_), data_(std::exchange(other.data_, nullptr)) {}
  scratch& operator=(scratch&& other) noexcept {
    std::swap(gpu_, other.gpu_);
    std::swap(stream_, other.stream_);
    std::swap(data_, other.data_);
    return *this;
  }
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    if (data_ != nullptr) free_bytes(*gpu_, data_, stream_);
  }

  std::byte* data() const { return data_; }
  CUdeviceptr address() const { return device_address(data_); }

 private:
  device* gpu_ = nullptr;
  CUstream stream_ = nullptr;
  std::byte* data_ = nullptr;
};

}  // namespace ufunc::detail::cuda
