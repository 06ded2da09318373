// A device's pinned buffers, each with a stream. They are made when first needed, and kept.
#pragma once

#include "../driver/driver.hpp"

#include <array>
#include <mutex>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct pinned_buffer {
  std::byte* data = nullptr;
  CUstream stream = nullptr;
};

class pinned_buffers {
 public:
  // Each thread has up to two buffers. The sizes are tuned on an H100, with the benchmark's host_atan2.
  static constexpr std::size_t most_threads = 16;
  static constexpr std::size_t count = 2 * most_threads;
  static constexpr std::size_t buffer_bytes = (std::size_t{1536} << 10) + 8192;

  // One transfer uses the buffers at a time; the bus would not let two go any faster.
  [[nodiscard]] std::unique_lock<std::mutex> lock() { return std::unique_lock(lock_); }

  // Under the lock. Makes up to `wanted` buffers, and returns how many there are; throws if none can be made.
  std::size_t prepare(std::size_t wanted);
  const pinned_buffer& operator[](std::size_t index) const { return buffers_[index]; }

  std::size_t pinned_bytes() const { return ready_.load(std::memory_order_relaxed) * buffer_bytes; }
  void release();

 private:
  std::mutex lock_;
  std::array<pinned_buffer, count> buffers_{};
  std::atomic<std::size_t> ready_{0};
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
