// Orders an array's reads, writes and free after its earlier uses, whichever streams those were in.
#pragma once

#include "stream_marks.hpp"

#include <ufunc/detail/seams/plan.hpp>

#include <atomic>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class device_storage final : public storage {
 public:
  // Whoever makes one must then call `stream_use::adopt`.
  device_storage(device& gpu, std::size_t bytes, CUstream stream);
  ~device_storage() override;

  void expose(const std::shared_ptr<storage>& self) override;

 private:
  friend class stream_use;

  void free_after_last_use();

  device& gpu_;
  std::size_t allocated_bytes_;
  std::atomic<bool> is_exposed_{false};
  // True until a stream other than the legacy one uses it. Cleared under the lock; read without it.
  std::atomic<bool> legacy_only_{true};
  std::mutex lock_;  // protects what follows: several threads may read one array
  mark_pointer writer_;
  std::vector<mark_pointer> readers_;  // since the last write
};

// One call's use of a stream. Its lifetime must cover the queueing of the call's work.
class stream_use {
 public:
  stream_use(device& gpu, CUstream stream);
  stream_use(const stream_use&) = delete;
  stream_use& operator=(const stream_use&) = delete;
  ~stream_use() {
    if (mark_) record_mark();
  }

  bool capturing() const { return capturing_; }

  // Makes the stream wait for whatever conflicts with this use of an array. `owner` may be null or not ours;
  // `address` is in a GPU's memory, or null.
  void add(storage* owner, const void* address, bool is_written) {
    if (owner == nullptr || !owner->from_runtime) owner = address != nullptr ? find_owner(address) : nullptr;
    if (owner == nullptr) return;
    auto& allocation = static_cast<device_storage&>(*owner);
    if (stream_ != nullptr || !allocation.legacy_only_.load(std::memory_order_relaxed))
      add_slowly(allocation, is_written);
  }
  void add(const operand& array, bool is_written) {
    add(array.owner, array.device != on_host ? array.data : nullptr, is_written);
  }

  // Makes the stream wait for our calls in every stream, for when it is not known which arrays it reads.
  void follow_all_streams();

  // For an allocation that was made in this stream.
  void adopt(device_storage& allocation);

 private:
  storage* find_owner(const void* address);
  void add_slowly(device_storage& allocation, bool is_written);
  void wait_for(const mark_pointer& earlier);
  void record_mark() noexcept;

  device& gpu_;
  CUstream stream_;
  bool capturing_;
  bool waited_for_legacy_ = false;
  mark_pointer mark_;
  std::vector<std::shared_ptr<storage>> found_owners_;  // they must outlive the recording of the mark
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
