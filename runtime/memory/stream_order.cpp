// The events behind stream_order.hpp.
#include "stream_order.hpp"

#include "memory.hpp"
#include "retired_allocations.hpp"

#include <ufunc/error.hpp>

#include <algorithm>
#include <map>
#include <shared_mutex>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// The arrays whose addresses users have taken, so that a span or a pointer can be traced to its array.
struct exposed_arrays {
  struct entry {
    const std::byte* start;
    std::weak_ptr<storage> owner;
  };

  std::shared_mutex lock;
  std::map<const std::byte*, entry, std::less<>> by_end;
  std::atomic<bool> has_any{false};
};

exposed_arrays& exposed() {
  static auto* const arrays = new exposed_arrays;
  return *arrays;
}

}  // namespace

device_storage::device_storage(device& gpu, std::size_t bytes, CUstream stream)
    : gpu_(gpu), allocated_bytes_(bytes) {
  data = allocate_bytes(gpu, bytes, stream);
  from_runtime = true;
}

void device_storage::expose(const std::shared_ptr<storage>& self) {
  if (data == nullptr || is_exposed_.load(std::memory_order_acquire) || is_forked_child()) return;
  const std::scoped_lock held(exposed().lock);
  exposed().by_end[data + allocated_bytes_] = {data, self};
  exposed().has_any = true;
  is_exposed_.store(true, std::memory_order_release);
}

device_storage::~device_storage() {
  if (data == nullptr || is_forked_child()) return;
  if (is_exposed_) {
    const std::scoped_lock held(exposed().lock);
    exposed().by_end.erase(data + allocated_bytes_);
  }
  if (fatal_fault.load() != 0) return;
  if (!is_alive(gpu_)) {
    // Pool memory outlives a reset of its context.
    if (gpu_.pool != nullptr) gpu_.retired->add_after_reset(data);
    release_stranded_pools();
    return;
  }
  try {
    free_after_last_use();
  } catch (const error&) {
    // Whatever failed, nothing is using the allocation once the device is idle.
    if (driver.CtxPushCurrent(gpu_.context) != CUDA_SUCCESS) return;
    if (driver.CtxSynchronize() == CUDA_SUCCESS) driver.MemFree(device_address(data));
    CUcontext popped = nullptr;
    driver.CtxPopCurrent(&popped);
  }
}

// The user's own kernels may be at work on an array whose address they have.
void device_storage::free_after_last_use() {
  const context_scope context(gpu_);
  if (legacy_only_ && !is_legacy_forbidden()) return free_bytes(gpu_, data, nullptr);
  retired_allocation allocation{
      .data = data, .bytes = allocated_bytes_, .users = readers_, .legacy_use = nullptr};
  // Each reader has waited for the writer.
  if (readers_.empty()) allocation.users.push_back(writer_);
  if (std::erase(allocation.users, nullptr) > 0 || is_exposed_)
    allocation.legacy_use = mark_legacy_stream(gpu_, is_exposed_);
  gpu_.retired->add(std::move(allocation));
  // Without a pool nothing would be gained by waiting.
  if (gpu_.pool == nullptr) gpu_.retired->free_all();
}

stream_use::stream_use(device& gpu, CUstream stream)
    : gpu_(gpu), stream_(stream), capturing_(is_capturing(stream)) {
  if (stream != nullptr || !is_legacy_forbidden()) return;
  throw error(
      "ufunc: this call would run in the legacy default stream, which would void the CUDA graph that a "
      "blocking "
      "stream is capturing; give it ufunc::stream, or capture a stream made with cudaStreamNonBlocking");
}

storage* stream_use::find_owner(const void* address) {
  if (!exposed().has_any) return nullptr;
  const std::shared_lock held(exposed().lock);
  const auto found = exposed().by_end.upper_bound(static_cast<const std::byte*>(address));
  if (found == exposed().by_end.end() || std::less<>()(address, found->second.start)) return nullptr;
  return found_owners_.emplace_back(found->second.owner.lock()).get();
}

void stream_use::adopt(device_storage& allocation) {
  if (stream_ == nullptr) return;
  if (!mark_) mark_ = gpu_.marks->mark_of(stream_);
  allocation.legacy_only_.store(false, std::memory_order_relaxed);
  allocation.writer_ = mark_;
}

void stream_use::follow_all_streams() {
  if (stream_ != nullptr && !capturing_ && !mark_) mark_ = gpu_.marks->mark_of(stream_);
  wait_for(stream_ == gpu_.host_data_stream ? mark_legacy_stream(gpu_, true) : nullptr);
  for (const mark_pointer& mark : gpu_.marks->all()) wait_for(mark);
}

void stream_use::add_slowly(device_storage& allocation, bool is_written) {
  // Libraries with their own copy of the runtime each have a `device` for the same context.
  if (allocation.gpu_.context_id != gpu_.context_id) {
    throw gpu_unavailable("this array was made before cudaDeviceReset, which ends the life of all GPU data");
  }
  if (stream_ != nullptr && !capturing_ && !mark_) mark_ = gpu_.marks->mark_of(stream_);
  const std::scoped_lock lock(allocation.lock_);
  const bool has_read =
      !capturing_ && std::ranges::find(allocation.readers_, mark_) != allocation.readers_.end();
  if (!has_read) wait_for(allocation.writer_);
  if (is_written) {
    for (const mark_pointer& reader : allocation.readers_) wait_for(reader);
  }
  // When a graph runs is up to its user, so a captured use leaves no trace.
  if (capturing_) return;

  // Reads in the legacy stream were not recorded while it was the only one.
  if (allocation.legacy_only_.exchange(false, std::memory_order_relaxed)) allocation.readers_.emplace_back();
  if (is_written) {
    allocation.writer_ = mark_;
    allocation.readers_.clear();
  } else if (!has_read) {
    if (allocation.readers_.size() > marks_before_pruning) {
      // A mark that only this list and the device name is not about to be recorded again.
      std::erase_if(allocation.readers_, [](const mark_pointer& reader) {
        return reader.use_count() == 2 && reader->is_passed();
      });
    }
    allocation.readers_.push_back(mark_);
  }
}

void stream_use::wait_for(const mark_pointer& earlier) {
  if ((!earlier && std::exchange(waited_for_legacy_, true)) || (earlier == mark_ && !capturing_)) return;
  const mark_pointer mark = earlier ? earlier : mark_legacy_stream(gpu_, false);
  // A graph cannot depend on work outside it, so that work must be over before the graph exists.
  if (capturing_) return UFUNC_CUDA(EventSynchronize, mark->event());
  UFUNC_CUDA(StreamWaitEvent, stream_, mark->event(), 0);
}

void stream_use::record_mark() noexcept {
  if (driver.EventRecord(mark_->event(), stream_) != CUDA_SUCCESS) driver.StreamSynchronize(stream_);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
