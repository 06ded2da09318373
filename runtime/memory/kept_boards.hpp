// The memory in which a device's kernels report the elements that stop. It is kept, cleared, between calls,
// so a call in which none stops pays for nothing but its wait.
#pragma once

#include "../driver/device.hpp"

#include <mutex>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct kept_board {
  std::byte* data = nullptr;  // in GPU memory, all zeros while it is kept
  std::size_t bytes = 0;
  std::uint64_t* notice = nullptr;  // in pinned host memory
};

// All of this needs the device's context to be current.
class kept_boards {
 public:
  // The board is zeros from this point of the stream on.
  kept_board take(device& gpu, std::size_t bytes, CUstream stream);
  // `is_clean` says that no kernel is using it, and that it is all zeros.
  void give_back(kept_board board, bool is_clean) noexcept;

  // The word that kernels write to if their calls have not waited for them.
  std::uint64_t* late_notice();
  std::uint64_t* late_notice_if_any() const { return late_notice_.load(std::memory_order_acquire); }

  std::size_t idle_bytes();
  void release();

 private:
  std::mutex lock_;  // protects `idle_`, and the making of the late notice
  std::vector<kept_board> idle_;
  std::atomic<std::uint64_t*> late_notice_{nullptr};
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
