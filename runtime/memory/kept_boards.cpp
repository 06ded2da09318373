// See kept_boards.hpp.
#include "kept_boards.hpp"

#include "memory.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

std::uint64_t* make_notice() {
  void* word = nullptr;
  UFUNC_CUDA(MemHostAlloc, &word, 256, 0);
  return ::new (word) std::uint64_t{0};
}

// Freeing waits for the device, so no kernel can still be writing the board.
void drop_data(kept_board& board) noexcept {
  if (board.data != nullptr && driver.MemFree(device_address(board.data)) != CUDA_SUCCESS &&
      driver.CtxSynchronize() == CUDA_SUCCESS)
    driver.MemFree(device_address(board.data));
  board.data = nullptr;
  board.bytes = 0;
}

}  // namespace

kept_board kept_boards::take(device& gpu, std::size_t bytes, CUstream stream) {
  kept_board board;
  if (const std::scoped_lock held(lock_); !idle_.empty()) {
    board = idle_.back();
    idle_.pop_back();
  }
  if (board.bytes >= bytes) return board;
  try {
    if (board.notice == nullptr) board.notice = make_notice();
    drop_data(board);
    CUdeviceptr address = 0;
    // In the pool it would pin a far larger allocation.
    const int result = retry_with_pool_trimmed(gpu, [&] { return driver.MemAlloc(&address, bytes); });
    if (result == CUDA_ERROR_OUT_OF_MEMORY) throw_out_of_memory(bytes, "");
    check(result, "cuMemAlloc");
    board.data = as_pointer(address);
    board.bytes = bytes;
    UFUNC_CUDA(MemsetD8Async, address, 0, bytes, stream);
    return board;
  } catch (...) {
    give_back(board, false);
    throw;
  }
}

void kept_boards::give_back(kept_board board, bool is_clean) noexcept {
  // Enough for 2^30 elements. A larger call takes long enough to pay for a board of its own.
  constexpr std::size_t most_kept_bytes = (std::size_t{320} + 1) << 20;
  if (!is_clean || board.bytes > most_kept_bytes) drop_data(board);
  if (board.notice == nullptr) return;
  *board.notice = 0;
  const std::scoped_lock held(lock_);
  idle_.push_back(board);
}

std::uint64_t* kept_boards::late_notice() {
  if (std::uint64_t* made = late_notice_if_any()) return made;
  const std::scoped_lock held(lock_);
  if (late_notice_if_any() == nullptr) late_notice_.store(make_notice(), std::memory_order_release);
  return late_notice_if_any();
}

std::size_t kept_boards::idle_bytes() {
  const std::scoped_lock held(lock_);
  std::size_t bytes = 0;
  for (const kept_board& board : idle_) bytes += board.bytes;
  return bytes;
}

void kept_boards::release() {
  const std::scoped_lock held(lock_);
  for (kept_board& board : idle_) drop_data(board);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
