// Temporary copies that take the place of arguments which a loop cannot use where they are.
#pragma once

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/engine/checks.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Whether each element of `written` shares bytes only with the same element of `read`. Every loop loads an
// element's inputs before it stores, so that needs no copy.
inline bool overlaps_only_in_step(const argument& read, const argument& written, const shape& extents) {
  if (read.form.kind != slot_kind::memory) return false;
  layout both;
  both.extents = extents;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    both.stride_bytes[axis] = written.stride_along(axis, extents.size());
    if (both.stride_bytes[axis] != read.stride_along(axis, extents.size())) return false;
  }
  const std::int64_t distance = bytes_between(written.array.data, read.array.data);
  bool is_same = distance == 0 && read.form.item_bytes == written.form.item_bytes &&
                 read.inner_rank() == written.inner_rank();
  for (std::size_t axis = 0; is_same && axis < read.inner_rank(); ++axis) {
    is_same =
        read.array.extents[read.loop_rank() + axis] == written.array.extents[written.loop_rank() + axis] &&
        read.array.stride_bytes[read.loop_rank() + axis] ==
            written.array.stride_bytes[written.loop_rank() + axis];
  }
  if (is_same) return true;
  const byte_range of_read = bytes_spanned(read.array, read.form.item_bytes, read.loop_rank());
  const byte_range of_written = bytes_spanned(written.array, written.form.item_bytes, written.loop_rank());
  const std::int64_t low = smaller(of_read.low + distance, of_written.low);
  const std::int64_t high = -smaller(-of_read.high - distance, -of_written.high);
  return !overlaps_itself(both, high - low, quick_search);
}

class stand_ins {
 public:
  explicit stand_ins(const call& call) : call_(call) {}

  // `keeps_contents` is for an output of which the call may leave parts alone.
  void replace(argument& which, int device, bool keeps_contents = false) {
    layout distinct = which.array;
    for (std::size_t axis = 0; axis < which.loop_rank(); ++axis) {
      if (distinct.stride_bytes[axis] == 0) distinct.extents[axis] = 1;
    }
    layout copy =
        allocate(call_.code.name, distinct.extents, which.form.item_bytes, device, call_.settings.stream);
    if (which.form.is_read() || keeps_contents)
      copy_layout(distinct, copy, which.form.item_bytes, call_.settings.stream);
    if (which.form.is_written()) homes_.push_back({&which, which.array});
    which.array = broadcasted(copy, which.array.extents);
  }

  // A GPU stages host arrays itself. Spans must be dense on either side.
  void gather_on(int device, bool keeps_contents = false) {
    for (argument& next : call_.arguments) {
      if (!next.has_memory()) continue;
      const bool is_elsewhere = next.array.device != on_host && next.array.device != device;
      const bool is_strided_span = next.form.kind == slot_kind::span &&
                                   next.array.extents[next.loop_rank()] > 1 &&
                                   next.array.stride_bytes[next.loop_rank()] != next.form.item_bytes;
      if (is_elsewhere || is_strided_span)
        replace(next, is_elsewhere ? device : next.array.device, keeps_contents);
    }
  }

  // Copies the inputs that the call might overwrite before it has read them. `in_step` is the loop's shape,
  // if an input may be used in place.
  void protect_inputs(const shape* in_step) {
    for (const argument& written : call_.arguments) {
      if (!is_written_memory(written)) continue;
      for (argument& read : call_.arguments) {
        if (read.form.is_written() || !read.has_memory() || !share_bytes(read, written, quick_search))
          continue;
        if (in_step == nullptr || !overlaps_only_in_step(read, written, *in_step))
          replace(read, read.array.device);
      }
    }
  }

  // The function may read an output through a pointer, and must then see it as it was before the call.
  // `may_be_read(output)` says which outputs therefore make way.
  template <class Test>
  void protect_outputs(const Test& may_be_read, bool keeps_contents) {
    for (argument& next : call_.arguments) {
      if (is_written_memory(next) && !next.is_new && !stands_in_for(next) && may_be_read(next))
        replace(next, next.array.device, keeps_contents);
    }
  }

  // Gives each written stand-in the contents that it had at first.
  void restore() const {
    for (const auto& [which, home] : homes_)
      copy_layout(home, which->array, which->form.item_bytes, call_.settings.stream);
  }

  void restore_between_rounds(job& job) {
    job.restore = [](void* context) { static_cast<const stand_ins*>(context)->restore(); };
    job.restore_context = this;
  }

  void write_back() {
    for (; !homes_.empty(); homes_.pop_back()) {
      auto& [which, home] = homes_.back();
      copy_layout(which->array, home, which->form.item_bytes, call_.settings.stream);
      which->array = std::move(home);
    }
  }

 private:
  struct original {
    argument* which;
    layout home;
  };

  bool stands_in_for(const argument& which) const {
    for (const original& next : homes_) {
      if (next.which == &which) return true;
    }
    return false;
  }

  const call& call_;
  std::vector<original> homes_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
