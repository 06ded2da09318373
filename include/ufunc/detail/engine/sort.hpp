// `sort` and `argsort`, from their arguments to their end. Both sides sort dense lines, so an operand that
// has another layout, or that lies elsewhere, is copied first.
#pragma once

#include <ufunc/detail/cpu/sort_loop.hpp>
#include <ufunc/detail/engine/dispatch.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline std::size_t axis_of_sort(const call& call) {
  const shape axes = call.settings.axes != nullptr ? *call.settings.axes : shape{-1};
  if (axes.size() != 1) fail<shape_error>(call.code.name, ": it takes one axis, not ", axes);
  return checked_axis(call.code.name, axes[0], call.arguments[0].array.extents);
}

inline layout with_axis_last(const layout& array, std::size_t last) {
  shape axes;
  for (std::size_t axis = 0; axis < array.rank(); ++axis) {
    if (axis != last) axes.push_back(static_cast<std::int64_t>(axis));
  }
  axes.push_back(static_cast<std::int64_t>(last));
  return transposed(array, axes);
}

// `on_cpu(dense_lines)` sorts on the host.
template <class OnCpu>
void sort_lines_on(int device, const call& call, const placement& chosen, std::size_t axis,
                   const OnCpu& on_cpu) {
  const stream_handle stream = call.settings.stream;
  std::array<argument, 2> sides{call.arguments[0], call.arguments[1]};
  for (argument& next : sides) {
    const layout given = with_axis_last(next.array, axis);
    const std::size_t item_bytes = next.form.item_bytes;
    const bool suits = given.device == device && is_row_major(given, item_bytes);
    next.array = suits ? given : allocate(call.code.name, given.extents, item_bytes, device, stream);
    if (!suits && next.form.is_read()) copy_layout(given, next.array, item_bytes, stream);
  }
  const auto& [source, result] = sides;
  const std::int64_t length = source.array.extents[source.array.rank() - 1];
  const std::int64_t lines = element_count(source.array.extents) / length;
  if (device == on_host) {
    on_cpu(dense_lines{source.array.data, result.array.data, lines, length});
  } else {
    plan loops;
    start_plan(loops, sides);
    loops.rank = 2;
    loops.shape = {lines, length};
    for (std::size_t k = 0; k < sides.size(); ++k)
      loops.operands[k].stride_bytes = {length * sides[k].form.item_bytes, sides[k].form.item_bytes};
    gpu_backend()->run(job_for(call, chosen, loops, device));
  }
  if (result.array.owner != call.arguments[1].array.owner)
    copy_layout(result.array, with_axis_last(call.arguments[1].array, axis), result.form.item_bytes, stream);
}

template <class Bits>
void sort_elements(call& call, number_form form) {
  const shape extents = call.arguments[0].array.extents;
  const std::size_t axis = axis_of_sort(call);
  const std::int64_t count = element_count(extents);
  check_memory(call);
  call.extra_cycles = cycles_to_sort_an_item;
  call.extra_gpu_operations = 100 * sizeof(Bits);
  const placement chosen = choose_place(call, count, count);
  make_results(call, chosen, extents);
  note_run(call, chosen, extents);
  if (count == 0) return;
  const auto on_cpu = [&](const dense_lines& lines) {
    const key_order<Bits> order(form);
    call.description().known == algebra::argsort ? argsort_on_cpu(lines, order) : sort_on_cpu(lines, order);
  };
  run_where_chosen(call, chosen, extents,
                   [&](int device) { sort_lines_on(device, call, chosen, axis, on_cpu); });
}

template <class Bits>
void run_sort(call& call, number_form form) {
  as_one_call(call, [&] { sort_elements<Bits>(call, form); });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
