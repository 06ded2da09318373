// See pipeline.hpp.
#include "pipeline.hpp"

#include <ufunc/detail/cpu/thread_pool.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

std::size_t pipeline::most_threads() {
  return std::min(static_cast<std::size_t>(thread_count()), pinned_buffers::most_threads);
}

pipeline::pipeline(device& gpu, std::size_t wanted)
    : gpu_(gpu), held_(gpu.staging->lock()), buffer_count_(gpu.staging->prepare(wanted)) {}

void pipeline::run(CUstream stream, std::int64_t parts, std::size_t buffers_a_thread,
                   const steps& work) const {
  const std::size_t each = std::min(buffers_a_thread, buffer_count_);
  const auto threads = static_cast<int>(buffer_count_ / each);
  // Only the thread that has a buffer touches its flag, and only a thread touches its count of turns.
  std::array<bool, pinned_buffers::count> is_busy{};
  std::array<std::size_t, pinned_buffers::count> turns{};
  const auto finish = [&](std::size_t buffer) {
    if (!is_busy[buffer]) return;
    UFUNC_CUDA(StreamSynchronize, (*this)[buffer].stream);
    if (work.finish) work.finish(buffer);
    is_busy[buffer] = false;
  };
  UFUNC_CUDA(StreamSynchronize, stream);
  try {
    parallel_for(parts, threads, [&](std::int64_t part, int thread) {
      const context_scope context(gpu_);
      const auto own = static_cast<std::size_t>(thread);
      const std::size_t buffer = own * each + turns[own]++ % each;
      finish(buffer);
      is_busy[buffer] = true;
      work.start(buffer, part);
    });
    parallel_for(static_cast<std::int64_t>(buffer_count_), threads, [&](std::int64_t buffer, int /*thread*/) {
      const context_scope context(gpu_);
      finish(static_cast<std::size_t>(buffer));
    });
  } catch (...) {
    // The caller is about to free the memory on the GPU that these copies use.
    for (std::size_t buffer = 0; buffer < buffer_count_; ++buffer) {
      if (is_busy[buffer]) driver.StreamSynchronize((*this)[buffer].stream);
    }
    throw;
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
