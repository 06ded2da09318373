// Orders an array's reads, writes and free after its earlier uses, whichever streams those were in.
// A user may destroy a stream at any time, so we keep no handle of theirs, only an event of ours for each
// stream. The legacy stream always exists; its event is recorded when somebody needs it, so that a program
// without streams pays nothing.
#pragma once

#include "../driver/device.hpp"

#include <ufunc/detail/seams/storage.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace ufunc::detail::cuda {

// Whether work in the stream goes into a graph instead of running.
bool is_capturing(CUstream stream);

// Throws the error for a call that a graph cannot hold. `cause` completes "because".
[[noreturn]] void refuse_capture(const char* cause);

// An event that follows all of our calls so far in one stream.
class stream_mark {
 public:
  explicit stream_mark(const device& gpu);
  stream_mark(const stream_mark&) = delete;
  stream_mark& operator=(const stream_mark&) = delete;
  ~stream_mark();

  CUevent event() const { return event_; }

 private:
  const device& gpu_;
  CUevent event_ = nullptr;
};

// Null stands for the legacy stream.
using mark_pointer = std::shared_ptr<stream_mark>;

// A device's marks. Each lives as long as some array names it.
class stream_marks {
 public:
  explicit stream_marks(const device& gpu) : gpu_(gpu) {}

  mark_pointer mark_of(CUstream stream);
  std::vector<mark_pointer> all();

 private:
  const device& gpu_;
  std::mutex lock_;
  std::unordered_map<unsigned long long, std::weak_ptr<stream_mark>> by_stream_id_;
};

class device_storage final : public storage {
 public:
  // Whoever makes one must then call `stream_use::adopt`.
  device_storage(device& gpu, std::size_t bytes, CUstream stream);
  ~device_storage() override;

 private:
  friend class stream_use;

  void free_after_last_use();

  device& gpu_;
  // True until a stream other than the legacy one uses it. Cleared under the lock; read without it.
  std::atomic<bool> legacy_only_{true};
  std::mutex lock_;  // protects what follows: several threads may read one array
  mark_pointer writer_;
  std::vector<mark_pointer> readers_;  // since the last write
};

// One call's use of a stream. Its lifetime must cover the queueing of the call's work.
class stream_use {
 public:
  stream_use(device& gpu, CUstream stream)
      : gpu_(gpu), stream_(stream), capturing_(stream != nullptr && is_capturing(stream)) {}
  stream_use(const stream_use&) = delete;
  stream_use& operator=(const stream_use&) = delete;
  ~stream_use() {
    if (mark_) record_mark();
  }

  bool capturing() const { return capturing_; }

  // Makes the stream wait for whatever conflicts with this use of `owner`, which may be null or not ours.
  void add(storage* owner, bool is_written) {
    if (owner == nullptr || !owner->from_runtime) return;
    auto& block = static_cast<device_storage&>(*owner);
    if (stream_ != nullptr || !block.legacy_only_.load(std::memory_order_relaxed))
      add_slowly(block, is_written);
  }

  // Makes the stream wait for our calls in every stream, for when it is not known which arrays it reads.
  void follow_all_streams();

  // For a block that was allocated in this stream.
  void adopt(device_storage& block);

 private:
  void add_slowly(device_storage& block, bool is_written);
  void wait_for(const mark_pointer& earlier);
  void record_mark() noexcept;

  device& gpu_;
  CUstream stream_;
  bool capturing_;
  bool waited_for_legacy_ = false;
  mark_pointer mark_;
};

}  // namespace ufunc::detail::cuda
