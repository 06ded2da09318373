// One array of a call, whatever its type, and how the arrays of a call broadcast.
#pragma once

#include <ufunc/detail/layouts/rearrange.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

enum class role : std::uint8_t { operand, output, mask, indices };

// What is not known of an argument until the call's shape is.
enum class pending : std::uint8_t {
  nothing,
  index,          // ufunc::index(index_axis)
  fold_position,  // the row-major position among the folded axes
  new_result,
};

struct argument {
  layout array;  // with the core's or the span's axes last
  slot form;
  role part = role::operand;
  pending missing = pending::nothing;
  bool is_new = false;  // the call has made it, so nothing else can point into it
  int number = 0;       // among those of its role, from 1
  std::int64_t index_axis = 0;

  std::size_t inner_rank() const { return form.kind == slot_kind::span ? 1 : form.core_rank; }
  std::size_t loop_rank() const { return array.rank() - inner_rank(); }
  bool has_memory() const { return form.kind != slot_kind::coordinate && missing == pending::nothing; }

  // In a loop of `rank` axes; 0 where the argument is broadcast.
  std::int64_t stride_along(std::size_t axis, std::size_t rank) const {
    if (axis + loop_rank() < rank) return 0;
    const std::size_t own = axis + loop_rank() - rank;
    return array.extents[own] == 1 ? 0 : array.stride_bytes[own];
  }
};

[[gnu::cold]] inline std::string describe(const argument& which) {
  constexpr std::array<const char*, 4> names{"operand ", "output ", "the where mask", "the indices"};
  const bool is_numbered = which.part == role::operand || which.part == role::output;
  return message(names[static_cast<std::size_t>(which.part)], is_numbered ? message(which.number) : "",
                 ", shape ", which.array.extents);
}

inline void check_alignment(const char* name, const argument& which) {
  auto bits = reinterpret_cast<std::uintptr_t>(which.array.data);
  for (std::size_t axis = 0; axis < which.array.rank(); ++axis) {
    if (which.array.extents[axis] == 0) return;
    if (which.array.extents[axis] > 1) bits |= static_cast<std::uintptr_t>(which.array.stride_bytes[axis]);
  }
  if ((bits & (which.form.alignment - 1)) == 0) return;
  fail<error>(name, ": the elements of ", describe(which), ", are not aligned to the ", which.form.alignment,
              " bytes that their type needs; copy them into aligned memory");
}

// A fixed-size span keeps its length in core_shape[0].
inline void check_inner_axes(const char* name, const argument& which) {
  const bool is_span = which.form.kind == slot_kind::span;
  if (is_span && which.array.rank() == 0) {
    fail<shape_error>(name, ": ", describe(which), ", has no last axis to pass as a std::span");
  }
  if (is_span && which.form.core_shape[0] == 0) return;
  bool fits = which.array.rank() >= which.inner_rank();
  for (std::size_t axis = 0; fits && axis < which.inner_rank(); ++axis) {
    fits = which.array.extents[which.loop_rank() + axis] == which.form.core_shape[axis];
  }
  if (fits) return;
  fail<shape_error>(name, ": ", describe(which), ", must end in the axes ",
                    shape(std::span(which.form.core_shape.data(), which.inner_rank())),
                    ", which the function's type for it has");
}

[[noreturn, gnu::cold]] inline void reject_broadcast(const char* name, std::span<const argument> earlier,
                                                     const argument& later, std::size_t from_end) {
  const argument* other = &later;
  for (const argument& candidate : earlier) {
    const bool has_axis = candidate.missing == pending::nothing && candidate.loop_rank() >= from_end;
    if (has_axis && candidate.array.extents[candidate.loop_rank() - from_end] != 1) other = &candidate;
  }
  fail<shape_error>(name, ": cannot broadcast ", describe(*other), ", with ", describe(later),
                    "; from the last axis, extents must match or be 1");
}

inline shape broadcast_shape(const char* name, std::span<const argument> arguments) {
  std::size_t rank = 0;
  for (const argument& next : arguments) {
    if (next.missing != pending::nothing) continue;
    if (next.inner_rank() > 0) check_inner_axes(name, next);
    if (next.loop_rank() > rank) rank = next.loop_rank();
  }
  shape common;
  for (std::size_t axis = 0; axis < rank; ++axis) common.push_back(1);
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const argument& next = arguments[k];
    for (std::size_t from_end = 1; next.missing == pending::nothing && from_end <= next.loop_rank();
         ++from_end) {
      const std::int64_t extent = next.array.extents[next.loop_rank() - from_end];
      std::int64_t& so_far = common[rank - from_end];
      if (extent == 1 || extent == so_far) continue;
      if (so_far != 1) reject_broadcast(name, arguments.first(k), next, from_end);
      so_far = extent;
    }
  }
  return common;
}

inline void resolve_indices(std::span<argument> arguments, const shape& extents) {
  for (argument& next : arguments) {
    if (next.missing != pending::index) continue;
    next.array.extents = extents;
    next.array.stride_bytes[checked_axis("index", next.index_axis, extents)] = 1;
    next.missing = pending::nothing;
  }
}

// The shape of a group of arguments that stands alone, as those of a lazy operand do.
inline shape settle_shape(const char* name, std::span<argument> arguments) {
  const shape extents = broadcast_shape(name, arguments);
  resolve_indices(arguments, extents);
  return extents;
}

// Makes room for `count` more loop axes after those that the arguments have.
inline void append_loop_axes(std::span<argument> arguments, std::size_t count) {
  for (argument& next : arguments) next.array = with_new_axes(next.array, next.loop_rank(), count);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
