// Other layouts of the same elements: what reshape, transpose, slice and the like do.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// As a slice's stop: to the end of the axis, in the direction of the step.
inline constexpr std::int64_t end = std::numeric_limits<std::int64_t>::max();

}  // namespace ufunc::inline UFUNC_DETAIL_ABI

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Replaces a -1 in `wanted` by what makes the sizes agree.
inline shape resolve_reshape(const shape& from, const shape& wanted) {
  shape resolved = wanted;
  std::size_t unknown = wanted.size();
  for (std::size_t axis = 0; axis < wanted.size() && unknown == wanted.size(); ++axis) {
    if (wanted[axis] == -1) resolved[unknown = axis] = 1;
  }
  for (const std::int64_t extent : resolved) {
    if (extent < 0)
      fail<shape_error>("reshape: shape ", wanted, " may have one -1 and no other negative extent");
  }
  const std::int64_t size = element_count(from);
  const std::int64_t known = checked_size("reshape", resolved, 1);
  const bool has_unknown = unknown < wanted.size();
  if (has_unknown ? known == 0 || size % known != 0 : known != size) {
    fail<shape_error>("reshape: cannot make shape ", wanted, " from the ", size, " elements of shape ", from);
  }
  if (has_unknown) resolved[unknown] = size / known;
  return resolved;
}

inline layout reshaped(const layout& array, const shape& wanted) {
  layout result = array;
  result.extents = resolve_reshape(array.extents, wanted);
  result.stride_bytes = {};
  if (element_count(array.extents) == 0) return result;
  // From the last axis, each new one is cut from a run of evenly spaced elements, which takes in old axes.
  std::size_t source = array.rank();
  std::int64_t run_length = 1;
  std::int64_t run_stride = 0;
  for (std::size_t axis = result.rank(); axis-- > 0;) {
    const std::int64_t extent = result.extents[axis];
    while (run_length % extent != 0) {
      --source;
      if (run_length == 1) {
        run_stride = array.stride_bytes[source];
      } else if (array.extents[source] != 1 && array.stride_bytes[source] != run_stride * run_length) {
        fail<shape_error>("reshape: this view of shape ", array.extents, " cannot take shape ",
                          result.extents, " without a copy; reshape ufunc::copy of it");
      }
      run_length *= array.extents[source];
    }
    result.stride_bytes[axis] = run_stride;
    run_length /= extent;
    run_stride *= extent;
  }
  return result;
}

inline layout transposed(const layout& array, const shape& axes) {
  layout result = array;
  unsigned seen = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::size_t source = checked_axis("transpose", axes[axis], array.extents);
    seen |= 1U << source;
    result.extents[axis] = array.extents[source];
    result.stride_bytes[axis] = array.stride_bytes[source];
  }
  if (axes.size() != array.rank() || seen != (1U << array.rank()) - 1) {
    fail<shape_error>("transpose: ", axes, " must name each axis of shape ", array.extents, " once");
  }
  return result;
}

inline layout transposed(const layout& array) {
  shape axes;
  for (std::size_t axis = array.rank(); axis-- > 0;) axes.push_back(static_cast<std::int64_t>(axis));
  return transposed(array, axes);
}

inline layout sliced(layout array, std::int64_t which, std::int64_t start, std::int64_t stop,
                     std::int64_t step) {
  const std::size_t axis = checked_axis("slice", which, array.extents);
  if (step == 0) fail<shape_error>("slice: the step must not be 0");
  const std::int64_t extent = array.extents[axis];
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const std::int64_t highest = extent + lowest;
  const auto clamped = [&](std::int64_t index) {
    if (index < 0) index += extent;
    if (index < lowest) return lowest;
    return index > highest ? highest : index;
  };
  const std::int64_t first = clamped(start);
  const std::int64_t distance = (stop == end && step < 0 ? -1 : clamped(stop)) - first;
  const bool is_empty = step > 0 ? distance <= 0 : distance >= 0;
  const std::int64_t count = is_empty ? 0 : (distance + (step > 0 ? -1 : 1)) / step + 1;
  if (count > 0) array.data = offset_by(array.data, first * array.stride_bytes[axis]);
  if (count > 1) array.stride_bytes[axis] *= step;
  array.extents[axis] = count;
  return array;
}

inline layout flipped(const layout& array, std::int64_t axis) {
  checked_axis("flip", axis, array.extents);
  return sliced(array, axis, -1, end, -1);
}

inline layout selected(const layout& array, std::int64_t which, std::int64_t index) {
  const std::size_t removed = checked_axis("select", which, array.extents);
  layout result = array;
  result.data = offset_by(
      array.data, checked_index("select", index, removed, array.extents) * array.stride_bytes[removed]);
  result.extents = {};
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (axis == removed) continue;
    result.stride_bytes[result.rank()] = array.stride_bytes[axis];
    result.extents.push_back(array.extents[axis]);
  }
  return result;
}

// Adds `count` axes of extent 1 before `position`.
inline layout with_new_axes(const layout& array, std::size_t position, std::size_t count) {
  layout result = array;
  result.extents = {};
  for (std::size_t axis = 0; axis < array.rank() + count; ++axis) {
    const bool is_new = axis >= position && axis < position + count;
    const std::size_t source = axis < position ? axis : axis - count;
    result.extents.push_back(is_new ? 1 : array.extents[source]);
    result.stride_bytes[axis] = is_new ? 0 : array.stride_bytes[source];
  }
  return result;
}

inline layout broadcasted(const layout& array, const shape& wanted) {
  checked_size("broadcast_to", wanted, 1);
  bool fits = wanted.size() >= array.rank();
  layout result = with_new_axes(array, 0, fits ? wanted.size() - array.rank() : 0);
  for (std::size_t axis = 0; fits && axis < wanted.size(); ++axis) {
    if (result.extents[axis] == wanted[axis]) continue;
    fits = result.extents[axis] == 1;
    result.stride_bytes[axis] = 0;
  }
  if (!fits) {
    fail<shape_error>("broadcast_to: cannot broadcast shape ", array.extents, " to ", wanted,
                      "; from the last axis, each extent must match or be 1");
  }
  result.extents = wanted;
  return result;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
