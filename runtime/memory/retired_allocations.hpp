// The memory of arrays that have been destroyed, but that work in some streams may still be using. A free has
// to be queued in a stream, and only that stream can use the memory again before the work ends. We do not
// have the user's stream when an array dies, so its memory waits here for the next allocation in that stream.
// In `a = f(a, stream(s))`, each call so frees the memory that the one before has read, and gets it back at
// once.
#pragma once

#include "stream_marks.hpp"

#include <deque>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct retired_allocation {
  std::byte* data;
  std::size_t bytes;
  std::vector<mark_pointer> users;  // none is null
  mark_pointer legacy_use;          // null if the legacy stream has no part in it
};

// Until a reset, all of this needs the device's context to be current.
class retired_allocations {
 public:
  explicit retired_allocations(device& gpu) : gpu_(gpu) {}

  void add(retired_allocation allocation);
  // Before `bytes` are allocated in the stream, frees there all that no other stream is using. If too much is
  // left, the stream waits for the others, rather than have the pool grow without end.
  void free_for(CUstream stream, std::size_t bytes);
  // Queues every free in the side stream.
  void free_all();
  void add_after_reset(std::byte* data);
  // It keeps the allocations that cannot be freed yet.
  void free_after_reset() noexcept;

  std::size_t bytes() const { return bytes_.load(std::memory_order_relaxed); }

 private:
  void free_oldest_in(CUstream stream);

  device& gpu_;
  std::mutex lock_;
  std::deque<retired_allocation> allocations_;  // the oldest first
  std::atomic<std::size_t> bytes_{0};           // written under the lock
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
