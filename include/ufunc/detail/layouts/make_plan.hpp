// Turns broadcast arguments into a loop nest: sorts axes by stride, and merges those that allow it.
#pragma once

#include <ufunc/detail/layouts/argument.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Some of a call's axes, from the outermost loop to the innermost.
using axis_order = shape;

// Written arguments have the first say, since scattered stores cost more than scattered loads.
inline bool belongs_outside(std::span<const argument> arguments, std::size_t a, std::size_t b,
                            std::size_t rank) {
  for (const bool written : {true, false}) {
    for (const argument& next : arguments) {
      if (next.form.is_written() != written || !next.has_memory()) continue;
      const std::int64_t along_a = magnitude(next.stride_along(a, rank));
      const std::int64_t along_b = magnitude(next.stride_along(b, rank));
      if (along_a != 0 && along_b != 0 && along_a != along_b) return along_a > along_b;
    }
  }
  return false;
}

// The axes that are longer than 1 and not in the bit set `excluded`.
inline axis_order memory_order(std::span<const argument> arguments, const shape& extents,
                               unsigned excluded = 0) {
  axis_order order;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1 || (excluded >> axis & 1U) != 0) continue;
    order.push_back(static_cast<std::int64_t>(axis));
    for (std::size_t at = order.size() - 1; at > 0; --at) {
      if (!belongs_outside(arguments, axis, static_cast<std::size_t>(order[at - 1]), extents.size())) break;
      std::swap(order[at], order[at - 1]);
    }
  }
  return order;
}

inline axis_order row_major_order(const shape& extents) { return memory_order({}, extents); }

inline void start_plan(plan& loops, std::span<const argument> arguments) {
  loops.rank = 0;
  loops.operand_count = static_cast<int>(arguments.size());
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const argument& from = arguments[k];
    operand& to = loops.operands[k];
    to.data = from.array.data;
    to.owner = from.array.owner.get();
    to.device = from.array.device;
    to.span_length = from.form.kind == slot_kind::span ? from.array.extents[from.loop_rank()] : 0;
    for (std::size_t axis = 0; axis < from.form.core_rank; ++axis) {
      to.core_stride_bytes[axis] = from.array.stride_bytes[from.loop_rank() + axis];
    }
  }
}

inline void add_loop_of_one_step(plan& loops) {
  const auto at = static_cast<std::size_t>(loops.rank++);
  loops.shape[at] = 1;
  for (std::size_t k = 0; k < static_cast<std::size_t>(loops.operand_count); ++k) {
    loops.operands[k].stride_bytes[at] = 0;
  }
}

// They merge with one another where they can, but never with the loops that the plan has already.
inline void add_loops(plan& loops, std::span<const argument> arguments, const shape& extents,
                      const axis_order& order) {
  const int first = loops.rank;
  for (const std::int64_t next : order) {
    const auto axis = static_cast<std::size_t>(next);
    bool merges = loops.rank > first;
    for (std::size_t k = 0; merges && k < arguments.size(); ++k) {
      merges = loops.operands[k].stride_bytes[static_cast<std::size_t>(loops.rank - 1)] ==
               arguments[k].stride_along(axis, extents.size()) * extents[axis];
    }
    if (!merges) add_loop_of_one_step(loops);
    const auto at = static_cast<std::size_t>(loops.rank - 1);
    loops.shape[at] *= extents[axis];
    for (std::size_t k = 0; k < arguments.size(); ++k) {
      loops.operands[k].stride_bytes[at] = arguments[k].stride_along(axis, extents.size());
    }
  }
}

// For a shape that is not empty. Plans in one order number their elements alike.
inline void make_plan_in_order(plan& loops, std::span<const argument> arguments, const shape& extents,
                               const axis_order& order) {
  start_plan(loops, arguments);
  add_loops(loops, arguments, extents, order);
  if (loops.rank == 0) add_loop_of_one_step(loops);
}

// Returns the order that it chose.
inline axis_order make_plan(plan& loops, std::span<const argument> arguments, const shape& extents) {
  const axis_order order = memory_order(arguments, extents);
  make_plan_in_order(loops, arguments, extents, order);
  return order;
}

// The coordinates in `extents` of a plan's element.
inline shape unravel(std::int64_t element, const shape& extents, const axis_order& order) {
  shape coordinates;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) coordinates.push_back(0);
  for (std::size_t at = order.size(); at-- > 0;) {
    const auto axis = static_cast<std::size_t>(order[at]);
    coordinates[axis] = element % extents[axis];
    element /= extents[axis];
  }
  return coordinates;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
