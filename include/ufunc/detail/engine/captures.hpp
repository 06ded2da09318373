// Finds, in the host's memory, the objects and tables that a call's state leads to.
#pragma once

#include <ufunc/detail/arrays/copy_layout.hpp>
#include <ufunc/detail/layouts/overlap.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Where a capture is in this call. It is absent if a pointer on the way to it is null, or leads nowhere.
struct found_capture {
  const capture* form = nullptr;
  const char* name = "";
  const std::byte* address = nullptr;   // of its lowest byte, as the function sees it; null if it is absent
  const std::byte* contents = nullptr;  // where the host can safely read it, if anywhere
  std::size_t bytes = 0;                // 0 for a pointee
  int device = on_host;
  storage* owner = nullptr;
};

inline bool is_initialised(const found_capture& guard) {
  return __atomic_load_n(reinterpret_cast<const char*>(guard.address), __ATOMIC_ACQUIRE) != 0;
}

// Most references are to a caller's locals, and the driver takes longer to say so than a small call takes.
inline bool is_on_stack(const void* pointer) {
  constexpr std::uintptr_t nearby_bytes = 16 << 10;
  return reinterpret_cast<std::uintptr_t>(pointer) -
             reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) <
         nearby_bytes;
}

class capture_list {
 public:
  capture_list() = default;
  capture_list(const record& code, const void* state, stream_handle stream) {
    if (code.gpu == nullptr) return;
    found_.reserve(static_cast<std::size_t>(code.gpu->capture_count));
    for (std::int32_t index = 0; index < code.gpu->capture_count; ++index) {
      const capture& form = code.gpu->captures[index];
      found_capture& next = found_.emplace_back(found_capture{&form, code.gpu->capture_names[index]});
      if (form.guard != no_capture && !is_initialised((*this)[form.guard])) continue;
      if (form.parent == no_capture) {
        next.address = static_cast<const std::byte*>(form.kind == capture_kind::state ? state : form.address);
        next.contents = next.address;
        next.bytes = form.bytes;
      } else if (form.kind == capture_kind::array) {
        find_array(next);
      } else {
        follow_pointer(next, stream);
      }
    }
  }

  auto begin() const { return found_.begin(); }
  auto end() const { return found_.end(); }
  const found_capture& operator[](std::int32_t index) const {
    return found_[static_cast<std::size_t>(index)];
  }

 private:
  // Zero if the parent has no such word.
  std::uintptr_t word_in(const found_capture& parent, std::uint64_t offset) const {
    std::uintptr_t word = 0;
    const bool is_inside = offset < parent.bytes && parent.bytes - offset >= sizeof word;
    const bool is_item = is_table(parent.form->kind);
    if (parent.contents != nullptr && is_inside && !is_item) {
      std::memcpy(&word, parent.contents + offset, sizeof word);
      return word;
    }
    const bool may_be_there =
        parent.address != nullptr && parent.device == on_host && (is_inside || !is_item);
    const std::byte* const address = offset_by(parent.address, static_cast<std::int64_t>(offset));
    return may_be_there && gpu_backend()->peek(address, &word, sizeof word) ? word : 0;
  }

  void find_array(found_capture& next) const {
    const std::byte* const parent = (*this)[next.form->parent].contents;
    if (parent == nullptr) return;
    const auto& array = *reinterpret_cast<const layout*>(parent + next.form->pointer_offset);
    if (array.data == nullptr || element_count(array.extents) == 0) return;
    const byte_range range = bytes_spanned(array, static_cast<std::int64_t>(next.form->bytes));
    next.address = offset_by(array.data, range.low);
    next.contents = array.device == on_host ? next.address : nullptr;
    next.bytes = static_cast<std::size_t>(range.high - range.low);
    next.device = array.device;
    next.owner = array.owner.get();
  }

  void follow_pointer(found_capture& next, stream_handle stream) {
    const capture& form = *next.form;
    const found_capture& parent = (*this)[form.parent];
    const std::uintptr_t pointer = word_in(parent, form.pointer_offset);
    if (pointer == 0) return;
    next.address = offset_by(nullptr, static_cast<std::int64_t>(pointer));
    next.bytes = form.bytes;
    if (form.kind == capture_kind::vector) next.bytes = word_in(parent, form.extent_offset) - pointer;
    if (form.kind == capture_kind::span) next.bytes *= word_in(parent, form.extent_offset);
    if (is_table(form.kind) && next.bytes == 0) {
      next.address = nullptr;
      return;
    }
    if (form.kind != capture_kind::vector && !is_on_stack(next.address))
      next.device = device_of(next.address);
    // The host can read a managed object itself, and its copy in the packet is then faster for the kernel.
    if (form.kind == capture_kind::object && next.device != on_host &&
        gpu_backend()->is_managed(next.address))
      next.device = on_host;
    if (next.device == on_host && form.kind != capture_kind::pointee) next.contents = next.address;
    if (next.device == on_host || form.kind != capture_kind::object) return;
    layout object = row_major(next.address, {next.bytes}, 1);
    object.device = next.device;
    next.contents = copies_.emplace_back(copied_to(object, 1, on_host, stream)).data;
  }

  std::vector<found_capture> found_;
  std::vector<layout> copies_;  // of objects in GPU memory
};

// Whether an element may stop and have to be run again, or be finished on the CPU.
inline bool may_repeat(const gpu_code& code, const capture_list& captures) {
  if (code.traits.can_miss || code.traits.needs_cpu) return true;
  for (const found_capture& next : captures) {
    const capture_kind kind = next.form->kind;
    if (kind == capture_kind::guard && !is_initialised(next)) return true;
    const bool is_span = is_table(kind) && kind != capture_kind::vector;
    if (code.traits.leaves_spans && is_span && next.contents != nullptr) return true;
  }
  return false;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
