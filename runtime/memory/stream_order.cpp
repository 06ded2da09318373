// The events behind stream_order.hpp.
#include "stream_order.hpp"

#include "memory.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

#include <algorithm>

namespace ufunc::detail::cuda {
namespace {

// Beyond this many, entries that no longer matter are dropped; it only bounds memory.
constexpr std::size_t marks_before_pruning = 32;

// While a blocking stream is being captured, any use of the legacy stream voids the graph.
bool is_legacy_forbidden() noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver.StreamIsCapturing(nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

}  // namespace

bool is_capturing(CUstream stream) {
  if (stream == nullptr) return false;
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  UFUNC_CUDA(StreamIsCapturing, stream, &status);
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void refuse_capture(const char* cause) {
  throw error(
      fmt::format("this call cannot be captured in a CUDA graph, because {}; a graph can hold calls with "
                  "ufunc::out whose operands and tables are all in GPU memory "
                  "and whose function neither throws, asserts nor follows raw pointers",
                  cause));
}

stream_mark::stream_mark(const device& gpu) : gpu_(gpu) {
  UFUNC_CUDA(EventCreate, &event_, CU_EVENT_DISABLE_TIMING);
}

stream_mark::~stream_mark() {
  if (is_alive(gpu_)) driver.EventDestroy(event_);
}

mark_pointer stream_marks::mark_of(CUstream stream) {
  // Handles are reused, and the per-thread stream has the same one in every thread. Ids are unique.
  unsigned long long id = 0;
  UFUNC_CUDA(StreamGetId, stream, &id);
  const std::scoped_lock lock(lock_);
  if (mark_pointer known = by_stream_id_[id].lock()) return known;
  if (by_stream_id_.size() > marks_before_pruning) {
    std::erase_if(by_stream_id_, [](const auto& entry) { return entry.second.expired(); });
  }
  auto mark = std::make_shared<stream_mark>(gpu_);
  by_stream_id_[id] = mark;
  return mark;
}

std::vector<mark_pointer> stream_marks::all() {
  const std::scoped_lock lock(lock_);
  std::vector<mark_pointer> alive;
  for (const auto& [id, mark] : by_stream_id_) {
    if (mark_pointer held = mark.lock()) alive.push_back(std::move(held));
  }
  return alive;
}

device_storage::device_storage(device& gpu, std::size_t bytes, CUstream stream) : gpu_(gpu) {
  data = allocate_bytes(gpu, bytes, stream);
  from_runtime = true;
}

device_storage::~device_storage() {
  if (data == nullptr || is_forked_child() || fatal_fault.load() != 0) return;
  if (!is_alive(gpu_)) {
    // Pool memory outlives a reset of its context. At exit this fails harmlessly.
    if (gpu_.pool != nullptr) driver.MemFree(device_address(data));
    return;
  }
  try {
    free_after_last_use();
  } catch (const error&) {
    // Whatever failed, nothing is using the block once the device is idle.
    if (driver.CtxPushCurrent(gpu_.context) != CUDA_SUCCESS) return;
    if (driver.CtxSynchronize() == CUDA_SUCCESS) driver.MemFree(device_address(data));
    CUcontext popped = nullptr;
    driver.CtxPopCurrent(&popped);
  }
}

// The legacy stream also follows the user's own kernels in every blocking stream, which we cannot see.
void device_storage::free_after_last_use() {
  const context_scope context(gpu_);
  CUstream stream = is_legacy_forbidden() ? gpu_.side_stream : nullptr;
  if (writer_) UFUNC_CUDA(StreamWaitEvent, stream, writer_->event(), 0);
  for (const mark_pointer& reader : readers_) {
    if (reader) UFUNC_CUDA(StreamWaitEvent, stream, reader->event(), 0);
  }
  free_bytes(gpu_, data, stream);
}

void stream_use::adopt(device_storage& block) {
  if (stream_ == nullptr) return;
  if (!mark_) mark_ = gpu_.marks->mark_of(stream_);
  block.legacy_only_.store(false, std::memory_order_relaxed);
  block.writer_ = mark_;
}

void stream_use::follow_all_streams() {
  if (stream_ != nullptr && !capturing_ && !mark_) mark_ = gpu_.marks->mark_of(stream_);
  wait_for(nullptr);
  for (const mark_pointer& mark : gpu_.marks->all()) wait_for(mark);
}

void stream_use::add_slowly(device_storage& block, bool is_written) {
  // Libraries with their own copy of the runtime each have a `device` for the same context.
  if (block.gpu_.context_id != gpu_.context_id) {
    throw gpu_unavailable("this array was made before cudaDeviceReset, which ends the life of all GPU data");
  }
  if (stream_ != nullptr && !capturing_ && !mark_) mark_ = gpu_.marks->mark_of(stream_);
  const std::scoped_lock lock(block.lock_);
  const bool has_read = !capturing_ && std::ranges::find(block.readers_, mark_) != block.readers_.end();
  if (!has_read) wait_for(block.writer_);
  if (is_written) {
    for (const mark_pointer& reader : block.readers_) wait_for(reader);
  }
  // When a graph runs is up to its user, so a captured use leaves no trace.
  if (capturing_) return;

  // Reads in the legacy stream were not recorded while it was the only one.
  if (block.legacy_only_.exchange(false, std::memory_order_relaxed)) block.readers_.emplace_back();
  if (is_written) {
    block.writer_ = mark_;
    block.readers_.clear();
  } else if (!has_read) {
    if (block.readers_.size() > marks_before_pruning) {
      // A mark that only this list names is not about to be recorded again.
      std::erase_if(block.readers_, [](const mark_pointer& reader) {
        return reader.use_count() == 1 && driver.EventQuery(reader->event()) == CUDA_SUCCESS;
      });
    }
    block.readers_.push_back(mark_);
  }
}

void stream_use::wait_for(const mark_pointer& earlier) {
  if (!earlier && std::exchange(waited_for_legacy_, true)) return;
  if (capturing_) {
    // A graph cannot depend on work outside it, so that work must be over before the graph exists.
    const relaxed_capture_scope relaxed;
    if (earlier) UFUNC_CUDA(EventSynchronize, earlier->event());
    if (!earlier && !is_legacy_forbidden()) UFUNC_CUDA(StreamSynchronize, nullptr);
    return;
  }
  if (earlier == mark_) return;
  if (earlier) {
    UFUNC_CUDA(StreamWaitEvent, stream_, earlier->event(), 0);
  } else if (!is_legacy_forbidden()) {
    const stream_mark now(gpu_);
    UFUNC_CUDA(EventRecord, now.event(), nullptr);
    UFUNC_CUDA(StreamWaitEvent, stream_, now.event(), 0);
  }
}

void stream_use::record_mark() noexcept {
  if (driver.EventRecord(mark_->event(), stream_) != CUDA_SUCCESS) driver.StreamSynchronize(stream_);
}

}  // namespace ufunc::detail::cuda
