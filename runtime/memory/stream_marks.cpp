// See stream_marks.hpp.
#include "stream_marks.hpp"

#include <ufunc/error.hpp>

#include <fmt/format.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

bool is_legacy_forbidden() noexcept {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return driver.StreamIsCapturing(nullptr, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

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

mark_pointer mark_legacy_stream(const device& gpu, bool with_blocking_streams) {
  auto mark = std::make_shared<stream_mark>(gpu);
  const bool is_in_legacy = with_blocking_streams && !is_legacy_forbidden();
  UFUNC_CUDA(EventRecord, mark->event(), is_in_legacy ? nullptr : gpu.legacy_follower);
  return mark;
}

mark_pointer stream_marks::mark_of(CUstream stream) {
  // Handles are reused, and the per-thread stream has the same one in every thread. Ids are unique.
  unsigned long long id = 0;
  UFUNC_CUDA(StreamGetId, stream, &id);
  const std::scoped_lock lock(lock_);
  if (const auto known = by_stream_id_.find(id); known != by_stream_id_.end()) return known->second;
  if (by_stream_id_.size() > marks_before_pruning) {
    std::erase_if(by_stream_id_, [](const auto& entry) {
      return entry.second.use_count() == 1 && entry.second->is_passed();
    });
  }
  return by_stream_id_.emplace(id, std::make_shared<stream_mark>(gpu_)).first->second;
}

std::vector<mark_pointer> stream_marks::all() {
  const std::scoped_lock lock(lock_);
  std::vector<mark_pointer> marks;
  for (const auto& [id, mark] : by_stream_id_) marks.push_back(mark);
  return marks;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
