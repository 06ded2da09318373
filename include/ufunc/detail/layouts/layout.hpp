// Where the elements of an N-D array are, whatever their type.
#pragma once

#include <ufunc/detail/process/message.hpp>
#include <ufunc/detail/seams/plan.hpp>

#include <memory>
#include <span>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct layout {
  std::byte* data = nullptr;
  shape extents;
  axis_values stride_bytes{};
  std::shared_ptr<storage> owner;
  int device = on_host;
  // Placed by `automatic`, or computed from such an array: its elements are off limits even on the host.
  bool portable = false;

  std::size_t rank() const { return extents.size(); }
  place where() const { return device == on_host ? cpu : gpu(device); }
};

// Through an integer, because a coordinate's "address" and an empty array's are no pointers to anything.
inline std::byte* offset_by(const std::byte* address, std::int64_t bytes) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) +
                                      static_cast<std::uintptr_t>(bytes));
}

constexpr std::int64_t magnitude(std::int64_t value) { return value < 0 ? -value : value; }
constexpr std::int64_t divide_up(std::int64_t value, std::int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}

// Of a shape that checked_size has passed.
inline std::int64_t element_count(const shape& extents) {
  std::int64_t count = 1;
  for (const std::int64_t extent : extents) count *= extent;
  return count;
}

// The number of elements. As in NumPy, a zero extent does not excuse an overflow of the others.
inline std::int64_t checked_size(const char* operation, const shape& extents, std::size_t item_bytes) {
  auto bytes = static_cast<std::int64_t>(item_bytes);
  for (const std::int64_t extent : extents) {
    if (extent < 0) fail<shape_error>(operation, ": shape ", extents, " has a negative extent");
    if (extent > 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
      fail<shape_error>(operation, ": shape ", extents, " is too large; its size overflows 63 bits");
    }
  }
  return element_count(extents);
}

inline void set_row_major_strides(layout& array, std::size_t item_bytes) {
  auto stride = static_cast<std::int64_t>(item_bytes);
  for (std::size_t axis = array.rank(); axis-- > 0;) {
    array.stride_bytes[axis] = stride;
    if (array.extents[axis] > 0) stride *= array.extents[axis];
  }
}

inline layout row_major(const void* data, const shape& extents, std::size_t item_bytes) {
  layout array;
  array.data = static_cast<std::byte*>(const_cast<void*>(data));
  array.extents = extents;
  set_row_major_strides(array, item_bytes);
  return array;
}

inline bool is_row_major(const layout& array, std::size_t item_bytes) {
  auto stride = static_cast<std::int64_t>(item_bytes);
  for (std::size_t axis = array.rank(); axis-- > 0;) {
    if (array.extents[axis] != 1 && array.stride_bytes[axis] != stride) return false;
    stride *= array.extents[axis];
  }
  return true;
}

// A negative axis counts from the end.
inline std::size_t checked_axis(const char* operation, std::int64_t axis, const shape& extents) {
  const auto rank = static_cast<std::int64_t>(extents.size());
  if (axis < -rank || axis >= rank) {
    fail<shape_error>(operation, ": there is no axis ", axis, " in shape ", extents);
  }
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

// A negative index counts from the end.
inline std::int64_t checked_index(const char* operation, std::int64_t index, std::size_t axis,
                                  const shape& extents) {
  const std::int64_t extent = extents[axis];
  if (index < -extent || index >= extent) {
    fail<shape_error>(operation, ": index ", index, " is out of range on axis ", axis, " of shape ", extents);
  }
  return index < 0 ? index + extent : index;
}

// From `data`. With no index, the only element of an array of size 1.
inline std::int64_t element_offset(const layout& array, std::span<const std::int64_t> indices) {
  if (indices.empty() && element_count(array.extents) == 1) return 0;
  if (indices.size() != array.rank()) {
    fail<shape_error>("ufunc: an element of shape ", array.extents, " needs ", array.rank(), " indices, not ",
                      indices.size());
  }
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    offset += checked_index("ufunc", indices[axis], axis, array.extents) * array.stride_bytes[axis];
  }
  return offset;
}

// Likewise for a row-major position, which is not checked.
inline std::int64_t position_offset(const layout& array, std::int64_t position) {
  std::int64_t offset = 0;
  for (std::size_t axis = array.rank(); axis > 1; position /= array.extents[axis]) {
    --axis;
    offset += position % array.extents[axis] * array.stride_bytes[axis];
  }
  return offset + position * array.stride_bytes[0];
}

inline void require_host_access(const layout& array) {
  if (array.portable) {
    fail<error>(
        "ufunc: this array was placed by ufunc::automatic, or computed from one that was, so it is in ",
        "GPU memory wherever a GPU works; read it with to_vector() or item()");
  }
  if (array.device != on_host) {
    fail<error>("ufunc: this array is in GPU memory; read it with to_vector() or item()");
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
