// See pinned_buffers.hpp.
#include "pinned_buffers.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

std::size_t pinned_buffers::prepare(std::size_t wanted) {
  for (; ready_ < wanted; ++ready_) {
    pinned_buffer& next = buffers_[ready_];
    // A failed call may leave rubbish in its result.
    CUstream stream = next.stream;
    const int created =
        stream == nullptr ? driver.StreamCreate(&stream, CU_STREAM_NON_BLOCKING) : CUDA_SUCCESS;
    if (created == CUDA_ERROR_OUT_OF_MEMORY && ready_ > 0) break;
    check(created, "cuStreamCreate");
    next.stream = stream;
    void* data = nullptr;
    const int result = driver.MemHostAlloc(&data, buffer_bytes, 0);
    if (result == CUDA_ERROR_OUT_OF_MEMORY && ready_ > 0) break;
    check(result, "cuMemHostAlloc");
    next.data = static_cast<std::byte*>(data);
  }
  return std::min(wanted, ready_.load());
}

void pinned_buffers::release() {
  const std::unique_lock held = lock();
  for (; ready_ > 0; --ready_) UFUNC_CUDA(MemFreeHost, buffers_[ready_ - 1].data);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
