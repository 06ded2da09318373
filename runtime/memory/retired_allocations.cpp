// See retired_allocations.hpp.
#include "retired_allocations.hpp"

#include "memory.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Each new allocation looks at them all.
constexpr std::size_t most_retired_allocations = 64;

// A pipeline of a few streams should not be held up, whatever the size of its arrays.
std::size_t most_retired_bytes(std::size_t wanted_bytes) {
  return std::max(std::size_t{512} << 20, 3 * std::min(wanted_bytes, std::size_t{1} << 60));
}

}  // namespace

void retired_allocations::add(retired_allocation allocation) {
  const std::scoped_lock held(lock_);
  if (allocations_.size() >= most_retired_allocations) free_oldest_in(gpu_.side_stream);
  bytes_ += allocation.bytes;
  allocations_.push_back(std::move(allocation));
}

void retired_allocations::free_for(CUstream stream, std::size_t bytes) {
  if (this->bytes() == 0) return;
  const mark_pointer own = stream != nullptr ? gpu_.marks->mark_of(stream) : nullptr;
  const std::scoped_lock held(lock_);
  std::vector<const stream_mark*> busy;
  const auto is_no_obstacle = [&](const mark_pointer& user) {
    if (user == nullptr || user == own) return true;
    if (std::ranges::find(busy, user.get()) != busy.end()) return false;
    return user->is_passed() || (busy.push_back(user.get()), false);
  };
  std::erase_if(allocations_, [&](const retired_allocation& allocation) {
    if (!std::ranges::all_of(allocation.users, is_no_obstacle) ||
        (stream != nullptr && !is_no_obstacle(allocation.legacy_use)))
      return false;
    free_bytes(gpu_, allocation.data, stream);
    bytes_ -= allocation.bytes;
    return true;
  });
  // A small allocation is not worth a wait.
  constexpr std::size_t least_bytes_worth_a_wait = std::size_t{4} << 20;
  while (bytes >= least_bytes_worth_a_wait && bytes_ > most_retired_bytes(bytes)) free_oldest_in(stream);
}

void retired_allocations::free_all() {
  const std::scoped_lock held(lock_);
  while (!allocations_.empty()) free_oldest_in(gpu_.side_stream);
}

void retired_allocations::add_after_reset(std::byte* data) {
  const std::scoped_lock held(lock_);
  allocations_.push_back({.data = data, .bytes = 0, .users = {}, .legacy_use = nullptr});
}

// The driver refuses while the destroyed context is current.
void retired_allocations::free_after_reset() noexcept {
  const std::scoped_lock held(lock_);
  std::erase_if(allocations_, [](const retired_allocation& allocation) {
    return driver.MemFree(device_address(allocation.data)) == CUDA_SUCCESS;
  });
}

void retired_allocations::free_oldest_in(CUstream stream) {
  const retired_allocation& allocation = allocations_.front();
  for (const mark_pointer& user : allocation.users) UFUNC_CUDA(StreamWaitEvent, stream, user->event(), 0);
  if (allocation.legacy_use) UFUNC_CUDA(StreamWaitEvent, stream, allocation.legacy_use->event(), 0);
  free_bytes(gpu_, allocation.data, stream);
  bytes_ -= allocation.bytes;
  allocations_.pop_front();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
