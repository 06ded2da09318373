// Moves data between the host and a GPU in parts, through the device's pinned buffers. Large transfers of
// pageable memory come here, unless one element is too large for a buffer.
//
// The pool's threads take the parts in turn. A thread fills one of its buffers and queues the copies in that
// buffer's stream, and it waits for them only when it needs the buffer again. With two buffers, a thread that
// gets the parts 0, 5 and 9 fills 5 while 0 is on the bus, and then finishes 0 to make room for 9.
#pragma once

#include "../driver/device.hpp"
#include "pinned_buffers.hpp"

#include <functional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class pipeline {
 public:
  // Any thread may call these, with the device's context current. Both are given the number of a buffer.
  struct steps {
    // Fills the buffer for a part, and queues the part's work in the buffer's stream.
    std::function<void(std::size_t buffer, std::int64_t part)> start;
    // Runs when that work is done. It may be empty.
    std::function<void(std::size_t buffer)> finish;
  };

  static std::size_t most_threads();

  // Holds the device's buffers until it is destroyed. With little memory there are fewer than `wanted`.
  pipeline(device& gpu, std::size_t wanted);

  std::size_t buffer_count() const { return buffer_count_; }
  void use_fewer_buffers(std::size_t count) { buffer_count_ = count; }
  const pinned_buffer& operator[](std::size_t buffer) const { return (*gpu_.staging)[buffer]; }

  // Follows the work in `stream`. When it returns or throws, the GPU no longer uses the buffers.
  void run(CUstream stream, std::int64_t parts, std::size_t buffers_a_thread, const steps& work) const;

 private:
  device& gpu_;
  std::unique_lock<std::mutex> held_;
  std::size_t buffer_count_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
