// Events that stand for streams. A user may destroy a stream at any time, so we keep no handle of theirs,
// only an event of ours for each stream. The legacy stream always exists; its event is recorded when somebody
// needs it, so that a program without streams pays nothing.
#pragma once

#include "../driver/device.hpp"

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Whether work in the stream goes into a graph instead of running.
bool is_capturing(CUstream stream);

// While a blocking stream is being captured, any use of the legacy stream voids the graph.
bool is_legacy_forbidden() noexcept;

// Throws the error for a call that a graph cannot hold. `cause` completes "because".
[[noreturn]] void refuse_capture(const char* cause);

// Beyond this many, marks that no longer matter are dropped; it only bounds memory.
inline constexpr std::size_t marks_before_pruning = 32;

// An event that follows all of our calls so far in one stream.
class stream_mark {
 public:
  explicit stream_mark(const device& gpu);
  stream_mark(const stream_mark&) = delete;
  stream_mark& operator=(const stream_mark&) = delete;
  ~stream_mark();

  CUevent event() const { return event_; }
  bool is_passed() const { return driver.EventQuery(event_) == CUDA_SUCCESS; }

 private:
  const device& gpu_;
  CUevent event_ = nullptr;
};

// Null stands for the legacy stream.
using mark_pointer = std::shared_ptr<stream_mark>;

// A mark of the work that is in the legacy stream now. The user's own kernels may be in any blocking stream,
// which we cannot see. `with_blocking_streams` follows those too, at the price of making them wait for one
// another.
mark_pointer mark_legacy_stream(const device& gpu, bool with_blocking_streams);

// A device's marks.
class stream_marks {
 public:
  explicit stream_marks(const device& gpu) : gpu_(gpu) {}

  mark_pointer mark_of(CUstream stream);
  std::vector<mark_pointer> all();

 private:
  const device& gpu_;
  std::mutex lock_;
  std::unordered_map<unsigned long long, mark_pointer> by_stream_id_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
