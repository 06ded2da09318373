// The loop nest of one call, after broadcasting. The CPU and the GPU run from the same plan.
#pragma once

#include <ufunc/detail/seams/site.hpp>
#include <ufunc/detail/seams/storage.hpp>
#include <ufunc/place.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

using axis_values = std::array<std::int64_t, max_axes>;

// Only the entries below the plan's rank and the slot's core rank are set: a small call cannot afford more.
struct operand {
  std::byte* data;           // the element at index 0 of every axis; for a coordinate, its value there
  axis_values stride_bytes;  // zero where it is broadcast; may be negative; for a coordinate, steps of value
  std::array<std::int64_t, max_core_axes> core_stride_bytes;
  std::int64_t span_length;  // in items, for a span slot
  storage* owner;            // null for memory that an array does not own
  int device;                // the GPU that holds it, or on_host; on_host for a coordinate too
};

inline constexpr int on_host = -1;

// Axes run from outermost to innermost. The rank is at least 1 and no extent is 0; no written operand
// overlaps itself or another, except by being exactly an operand that is read.
struct plan {
  int rank;
  int operand_count;
  axis_values shape;
  std::array<operand, max_operands> operands;

  std::int64_t size() const {
    std::int64_t elements = 1;
    for (std::size_t axis = 0; axis < static_cast<std::size_t>(rank); ++axis) elements *= shape[axis];
    return elements;
  }
};

// The slot that describes operand `index` of a plan for this site.
constexpr const slot& slot_of_operand(const site& description, int index) {
  const body& first = description.bodies[body_named::first];
  if (description.kind == family::map) return first.slots[index];
  if (description.kind == family::scatter) {
    return index < first.slot_count ? first.slots[index]
                                    : description.bodies[body_named::row].slots[index - first.slot_count];
  }
  return index < first.slot_count - 1 ? first.slots[index] : description.fold_output();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
