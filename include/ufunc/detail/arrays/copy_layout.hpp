// Copies and fills over bytes, between any two places. They need no kernel of the caller's.
#pragma once

#include <ufunc/detail/cpu/strided_copy.hpp>
#include <ufunc/detail/layouts/allocate.hpp>
#include <ufunc/detail/layouts/make_plan.hpp>

#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline layout copied_to(const layout& from, std::size_t item_bytes, int device, stream_handle stream);

// Whether the host would race with a stream's earlier work, if it touched the array at once.
inline bool is_shared_with_gpu(const layout& array) {
  return array.device == on_host && element_count(array.extents) > 0 && is_shared_with_gpu(array.data);
}

// `from` broadcasts to the shape of `to`, and shares no bytes with it.
inline void copy_layout(const layout& from, const layout& to, std::size_t item_bytes, stream_handle stream) {
  if (element_count(to.extents) == 0) return;
  if (from.device != on_host && to.device != on_host && from.device != to.device) {
    return copy_layout(copied_to(from, item_bytes, on_host, nullptr), to, item_bytes, stream);
  }
  // A copy from a GPU ends in the stream's order anyway.
  const bool is_in_stream = from.device == on_host && (stream != nullptr || to.device != on_host);
  if (is_in_stream && (is_shared_with_gpu(from) || is_shared_with_gpu(to))) gpu_backend()->wait_for(stream);
  const std::array<argument, 2> sides{argument{.array = from, .form = {.use = slot_use::read}},
                                      argument{.array = to, .form = {.use = slot_use::write}}};
  plan loops;
  make_plan(loops, sides, to.extents);
  if (from.device == on_host && to.device == on_host) return copy_on_host(loops, item_bytes);
  require_gpu((from.device == on_host ? to : from).where());
  backend_of_gpu_data().copy(loops, item_bytes, stream);
}

inline layout copied_to(const layout& from, std::size_t item_bytes, int device, stream_handle stream) {
  layout to = allocate("ufunc", from.extents, item_bytes, device, stream);
  copy_layout(from, to, item_bytes, stream);
  return to;
}

inline void fill_layout(const layout& to, const void* item, std::size_t item_bytes, stream_handle stream) {
  copy_layout(row_major(item, {}, item_bytes), to, item_bytes, stream);
}

// For a row-major array.
inline void zero_layout(const layout& to, std::size_t item_bytes, stream_handle stream) {
  layout bytes = to;
  bytes.extents = {element_count(to.extents) * static_cast<std::int64_t>(item_bytes)};
  bytes.stride_bytes = {1};
  const std::byte zero{};
  fill_layout(bytes, &zero, 1, stream);
}

// Room for a T, which need not be default-constructible.
template <class T>
struct room_for {
  alignas(T) std::byte bytes[sizeof(T)]{};
  const T& value() const { return *std::launder(reinterpret_cast<const T*>(bytes)); }
};

template <class T>
T read_item(layout array, std::span<const std::int64_t> indices) {
  array.data = offset_by(array.data, element_offset(array, indices));
  array.extents = {};
  room_for<T> item;
  if (array.device == on_host) {
    std::memcpy(item.bytes, array.data, sizeof(T));
  } else {
    copy_layout(array, row_major(item.bytes, {}, sizeof(T)), sizeof(T), nullptr);
  }
  return item.value();
}

template <class T>
std::vector<T> read_all(const layout& array, stream_handle stream) {
  const std::int64_t count = checked_size("to_vector", array.extents, sizeof(T));
  if constexpr (std::is_same_v<T, bool> || !std::is_default_constructible_v<T>) {
    const layout dense = copied_to(array, sizeof(T), on_host, stream);
    const auto* first = reinterpret_cast<const T*>(dense.data);
    return std::vector<T>(first, first + count);
  } else {
    std::vector<T> items(static_cast<std::size_t>(count));
    copy_layout(array, row_major(items.data(), array.extents, sizeof(T)), sizeof(T), stream);
    return items;
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
