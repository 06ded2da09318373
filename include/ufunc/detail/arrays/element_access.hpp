// How an array's accessors find its elements. Outside a ufunc's function they refuse an array that is, or
// might be, on a GPU. Inside one they work wherever it lives: a function on the CPU gets a copy of a GPU's
// array, which is made when it is first needed and lasts for the call. ufuncc knows is_inside_function,
// host_copy_of and data_of by name, and gives kernels and CPU blocks their own.
#pragma once

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/layouts/overlap.hpp>
#include <ufunc/detail/process/current_call.hpp>

#include <string_view>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// What a caller outside a function can do with the address.
enum class reach : std::uint8_t { host, anywhere };

class host_copies {
 public:
  explicit host_copies(stream_handle stream, bool may_be_written = false)
      : stream_(stream), may_be_written_(may_be_written) {}
  host_copies(const host_copies&) = delete;
  host_copies& operator=(const host_copies&) = delete;
  ~host_copies() {
    if (!is_empty()) delete_entries();
  }

  bool is_empty() const { return newest_.load(std::memory_order_relaxed) == nullptr; }

  bool may_be_written() const { return may_be_written_; }

  // Where the copy has the array's first element. The strides stay as they are. A pointer to a slice may be
  // used to read its neighbours, so all of the storage is copied for it. Likewise, slices that may be written
  // must share their copy.
  std::byte* find_or_make(const layout& array, std::size_t item_bytes, reach wanted) {
    if (element_count(array.extents) == 0) return nullptr;
    byte_range range = bytes_spanned(array, static_cast<std::int64_t>(item_bytes));
    if ((wanted == reach::anywhere || may_be_written_) && array.owner != nullptr && array.owner->bytes != 0) {
      range.low = bytes_between(array.data, array.owner->data);
      range.high = range.low + static_cast<std::int64_t>(array.owner->bytes);
    }
    const std::byte* const low = offset_by(array.data, range.low);
    const entry* found = find(low, range.high - range.low);
    if (found == nullptr) found = &make(array, low, range.high - range.low);
    return found->copy.data + bytes_between(found->original.data, array.data);
  }

  // A call inside the function may have changed the arrays.
  void outdate() { generation_.fetch_add(1, std::memory_order_relaxed); }

  // A write to a copy would be lost.
  [[gnu::cold, gnu::noinline]] void check_unchanged(const char* name) const {
    for (const entry* next = newest_.load(std::memory_order_acquire); next != nullptr; next = next->older) {
      if (hash_of(next->copy) == next->hash) continue;
      fail<error>(name,
                  ": the function ran on the CPU and wrote to a captured array that is in GPU memory, which "
                  "is left unchanged; pass the array as `out`, or to a T& parameter");
    }
  }

  [[gnu::cold, gnu::noinline]] void write_back(const char* name) const {
    const entry* const newest = newest_.load(std::memory_order_acquire);
    std::vector<const entry*> changed;
    for (const entry* next = newest; next != nullptr; next = next->older) {
      if (bytes_in(next->copy) == bytes_in(next->before)) continue;
      changed.push_back(next);
      for (const entry* other = newest; other != nullptr; other = other->older) {
        if (other == next || !share_bytes(next->original, 1, other->original, 1, quick_search)) continue;
        fail<error>(
            name,
            ": the loop ran on the CPU and wrote to GPU memory of which it had two copies, so that memory "
            "is left unchanged; capture one view of another library's memory, and make no ufunc call on "
            "the GPU inside the loop");
      }
    }
    for (const entry* next : changed) send_changes(*next);
  }

 private:
  struct entry {
    const entry* older;
    int generation;
    layout original;  // as bytes; it keeps the storage alive, so that no other array gets its address
    layout copy;
    std::size_t hash;
    layout before;  // a second copy, if the first may be written
  };

  // Other threads' loops may have changed other parts of the array since it was copied.
  void send_changes(const entry& changed) const {
    const std::string_view before = bytes_in(changed.before);
    const std::string_view after = bytes_in(changed.copy);
    std::size_t begin = 0;
    std::size_t end = after.size();
    while (before[begin] == after[begin]) ++begin;
    while (before[end - 1] == after[end - 1]) --end;
    layout part = changed.original;
    part.data += begin;
    part.extents[0] = static_cast<std::int64_t>(end - begin);
    static pthread_mutex_t sending = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&sending);
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> held(&sending, pthread_mutex_unlock);
    const layout merged = copied_to(part, 1, on_host, stream_);
    for (std::size_t at = begin; at < end; ++at)
      merged.data[at - begin] = before[at] != after[at] ? changed.copy.data[at] : merged.data[at - begin];
    copy_layout(merged, part, 1, stream_);
  }

  [[gnu::cold, gnu::noinline]] void delete_entries() {
    for (const entry* next = newest_.load(std::memory_order_acquire); next != nullptr;)
      delete std::exchange(next, next->older);
  }

  static std::string_view bytes_in(const layout& bytes) {
    return {reinterpret_cast<const char*>(bytes.data), static_cast<std::size_t>(bytes.extents[0])};
  }
  static std::size_t hash_of(const layout& bytes) { return std::hash<std::string_view>{}(bytes_in(bytes)); }

  const entry* find(const std::byte* low, std::int64_t bytes) const {
    const int generation = generation_.load(std::memory_order_relaxed);
    for (const entry* next = newest_.load(std::memory_order_acquire); next != nullptr; next = next->older) {
      const std::int64_t before = bytes_between(next->original.data, low);
      if (next->generation == generation && before >= 0 && before + bytes <= next->original.extents[0])
        return next;
    }
    return nullptr;
  }

  const entry& make(const layout& array, const std::byte* low, std::int64_t bytes) {
    pthread_mutex_lock(&making_);
    const std::unique_ptr<pthread_mutex_t, int (*)(pthread_mutex_t*)> held(&making_, pthread_mutex_unlock);
    if (const entry* raced = find(low, bytes)) return *raced;
    layout original = row_major(low, {bytes}, 1);
    original.device = array.device;
    original.owner = array.owner;
    const layout copy = copied_to(original, 1, on_host, stream_);
    const auto* made = new entry{newest_.load(std::memory_order_relaxed),
                                 generation_.load(std::memory_order_relaxed),
                                 original,
                                 copy,
                                 may_be_written_ ? 0 : hash_of(copy),
                                 may_be_written_ ? copied_to(copy, 1, on_host, nullptr) : layout{}};
    newest_.store(made, std::memory_order_release);
    return *made;
  }

  stream_handle stream_;
  bool may_be_written_;
  // The call's threads read the list without a lock. They add to it under `making_`.
  std::atomic<const entry*> newest_{nullptr};
  std::atomic<int> generation_{0};
  pthread_mutex_t making_ = PTHREAD_MUTEX_INITIALIZER;
};

// Runs `work`, in which the functions of the call that is named may read any array.
template <class Work>
[[gnu::always_inline]] inline void with_array_access(const char* name, stream_handle stream,
                                                     const Work& work) {
  host_copies copies(stream);
  const current_call_scope scope(&copies);
  work();
  if (!copies.is_empty()) copies.check_unchanged(name);
}

// The same for a loop, which may also write any array. If it throws, those in GPU memory stay as they were.
template <class Work>
void with_written_arrays(const char* name, stream_handle stream, const Work& work) {
  if (copies_of_current_call != nullptr && copies_of_current_call->may_be_written()) return work();
  host_copies copies(stream, true);
  const current_call_scope scope(&copies);
  work();
  if (!copies.is_empty()) copies.write_back(name);
}

inline bool is_inside_function() { return copies_of_current_call != nullptr; }

[[gnu::noinline]] inline std::byte* host_copy_of(const layout& array, std::size_t item_bytes, reach wanted) {
  return copies_of_current_call->find_or_make(array, item_bytes, wanted);
}

inline void expose(const layout& array) {
  if (array.owner != nullptr) array.owner->expose(array.owner);
}

inline std::byte* data_of(const layout& array, std::size_t item_bytes, reach wanted) {
  if (array.device == on_host && !array.portable) return array.data;
  if (!is_inside_function()) {
    if (wanted == reach::host) require_host_access(array);
    expose(array);
  } else if (array.device != on_host) [[unlikely]] {
    return host_copy_of(array, item_bytes, wanted);
  }
  return array.data;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
