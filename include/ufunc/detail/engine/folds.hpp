// Reductions, scans and segmented folds, from their arguments to their end.
#pragma once

#include <ufunc/detail/cpu/ordered_fold_loop.hpp>
#include <ufunc/detail/cpu/reduce_loop.hpp>
#include <ufunc/detail/cpu/scan_loop.hpp>
#include <ufunc/detail/cpu/segments_loop.hpp>
#include <ufunc/detail/engine/unfinished.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A fold's result has `count` values along each folded axis. A reduction has one, and may leave the axis out.
// Python's arrays can have more axes than a `shape` holds, so `Extents` may be any list.
template <class Extents, class IsFolded>
Extents fold_result_shape(const Extents& operand, const IsFolded& is_folded, std::int64_t count,
                          bool keeps_axes) {
  Extents result;
  for (std::size_t axis = 0; axis < operand.size(); ++axis) {
    if (!is_folded(axis)) {
      result.push_back(operand[axis]);
    } else if (keeps_axes) {
      result.push_back(count);
    }
  }
  return result;
}

struct fold_shape {
  shape extents;        // of the operand
  unsigned folded = 0;  // a bit for each axis
  shape result;
  shape result_in_loop;  // with an axis for each of the operand's
  std::int64_t length = 1;

  bool is_folded(std::size_t axis) const { return (folded >> axis & 1U) != 0; }

  void set_result(std::int64_t count, bool keeps_axes) {
    const auto is_in_fold = [this](std::size_t axis) { return is_folded(axis); };
    result = fold_result_shape(extents, is_in_fold, count, keeps_axes);
    result_in_loop = fold_result_shape(extents, is_in_fold, count, true);
  }
};

inline std::span<argument> leaves_of(const call& call) {
  return call.arguments.first(call.arguments.size() - 1);
}

// A reduction folds every axis by default, and the others the first.
inline fold_shape shape_of_fold(const call& call, const char* method) {
  const bool is_reduction = call.description().kind == family::reduce;
  fold_shape fold{.extents = settle_shape(method, leaves_of(call)), .result = {}, .result_in_loop = {}};
  checked_size(method, fold.extents, 1);
  const shape axes = call.settings.axes != nullptr ? *call.settings.axes : shape{0};
  if (!is_reduction && axes.size() != 1) fail<shape_error>(method, ": it takes one axis, not ", axes);
  if (is_reduction && call.settings.axes == nullptr) {
    fold.folded = (1U << fold.extents.size()) - 1;
  } else {
    for (const std::int64_t given : axes) {
      const std::size_t axis = checked_axis(method, given, fold.extents);
      if (fold.is_folded(axis)) fail<shape_error>(method, ": the axes ", axes, " name one twice");
      fold.folded |= 1U << axis;
    }
  }
  for (std::size_t axis = 0; axis < fold.extents.size(); ++axis) {
    if (fold.is_folded(axis)) fold.length *= fold.extents[axis];
  }
  fold.set_result(is_reduction ? 1 : fold.length, !is_reduction || call.settings.keepdims);
  return fold;
}

inline void resolve_fold_positions(const call& call, const fold_shape& fold) {
  for (argument& next : leaves_of(call)) {
    if (next.missing != pending::fold_position) continue;
    next.array.extents = fold.extents;
    next.missing = pending::nothing;
    std::int64_t step = 1;
    for (std::size_t axis = fold.extents.size(); axis-- > 0;) {
      if (fold.is_folded(axis))
        next.array.stride_bytes[axis] = std::exchange(step, step * fold.extents[axis]);
    }
  }
}

// Returns the number of kept axes. Folded axes keep their order, since the function need not commute.
inline int make_fold_plan(plan& loops, const call& call, const fold_shape& fold, axis_order& order) {
  layout& output = call.arguments.back().array;
  const layout as_given = output;
  axis_order folded;
  for (std::size_t axis = 0; axis < fold.extents.size(); ++axis) {
    if (!fold.is_folded(axis)) continue;
    if (fold.result.size() < fold.extents.size()) output = with_new_axes(output, axis, 1);
    if (fold.extents[axis] != 1 || fold.result_in_loop[axis] != 1)
      folded.push_back(static_cast<std::int64_t>(axis));
  }
  order = memory_order(call.description().kind == family::reduce ? leaves_of(call) : call.arguments,
                       fold.extents, fold.folded);
  start_plan(loops, call.arguments);
  add_loops(loops, call.arguments, fold.extents, order);
  const int kept_rank = loops.rank;
  add_loops(loops, call.arguments, fold.extents, folded);
  if (loops.rank == kept_rank) add_loop_of_one_step(loops);
  for (const std::int64_t axis : folded) order.push_back(axis);
  output = as_given;
  return kept_rank;
}

inline void fill_with_empty_fold(const call& call) {
  const argument& output = call.arguments.back();
  const std::size_t output_at = scratch::padded(call.description().accumulator().item_bytes);
  const scratch room(output_at + output.form.local_bytes());
  std::memset(room.data(), 0, output_at);
  bool present = false;
  const std::array<void*, 3> locals{room.data(), &present, room.data() + output_at};
  chosen_cpu_block(call.code, body_named::finish).run(call.state, locals.data(), 1, nullptr);
  const shape core(std::span(output.form.core_shape.data(), output.form.core_rank));
  copy_layout(row_major(locals[2], core, output.form.item_bytes), output.array, output.form.item_bytes,
              call.settings.stream);
}

inline void check_offsets(const char* method, const segment_bounds& bounds, std::int64_t length) {
  for (std::int64_t at = 0; at < bounds.offset_count(); ++at) {
    const std::int64_t offset = bounds.offsets[at];
    if (offset < 0 || offset > (bounds.numpy_rules ? length - 1 : length)) {
      fail<shape_error>(method, ": offset ", at, " is ", offset,
                        ", which is out of range for an axis of extent ", length);
    }
    if (bounds.numpy_rules || at == 0) continue;
    if (offset < bounds.offsets[at - 1]) {
      fail<shape_error>(method, ": offset ", at, " is ", offset, ", after ", bounds.offsets[at - 1],
                        "; offsets must not fall");
    }
    if (offset == bounds.offsets[at - 1] && !bounds.may_be_empty) {
      fail<shape_error>(method, ": segment ", at - 1, " is empty, and so has no value; give ufunc::initial");
    }
  }
}

// Makes the offsets dense, and brings them to the host unless they are on `device`.
inline segment_bounds bounds_on(const call& call, int device) {
  if (call.offsets == nullptr) return {};
  layout& offsets = *call.offsets;
  const int home = offsets.device == device ? device : on_host;
  if (offsets.device != home || !is_row_major(offsets, sizeof(std::int64_t))) {
    offsets = copied_to(offsets, sizeof(std::int64_t), home, call.settings.stream);
  }
  return {.offsets = reinterpret_cast<const std::int64_t*>(offsets.data),
          .count = segment_count(offsets.extents[0], call.numpy_rules),
          .numpy_rules = call.numpy_rules,
          .may_be_empty = call.if_empty == empty_fold::has_value,
          .device = home,
          .owner = offsets.owner.get()};
}

using cpu_fold = void (*)(const job&);

inline job make_fold_job(plan& loops, const call& call, const placement& chosen, const fold_shape& fold,
                         int device, axis_order& order) {
  job job = job_for(call, chosen, loops, device);
  job.kept_rank = make_fold_plan(loops, call, fold, order);
  job.segments = bounds_on(call, device);
  return job;
}

inline bool overwrites_leaves(const call& call) {
  for (const argument& leaf : leaves_of(call)) {
    if (leaf.has_memory() && share_bytes(leaf, call.arguments.back(), quick_search)) return true;
  }
  return false;
}

// A reduction reads many elements for each that it writes, so it is the output that makes way. So it does
// when `where` may leave a fold empty, which is found out too late, and when a scan may have to start again.
inline void protect_fold(const call& call, const placement& chosen, const fold_shape& fold,
                         stand_ins& copies) {
  argument& output = call.arguments.back();
  const bool is_scan = call.description().kind == family::scan;
  const bool may_restart = chosen.device != on_host && may_repeat(*call.code.gpu, chosen.captures);
  protect_outputs(call, chosen, copies, false);
  bool makes_way = call.is_masked && call.if_empty == empty_fold::is_error;
  makes_way |= (!is_scan || may_restart) && overwrites_leaves(call);
  makes_way |= call.offsets != nullptr && share_bytes(*call.offsets, sizeof(std::int64_t), output.array,
                                                      output.form.item_bytes, quick_search);
  if (makes_way) copies.replace(output, output.array.device);
  if (is_scan) copies.protect_inputs(&fold.extents);
}

inline void fold_elements(call& call, const char* method, const fold_shape& fold, cpu_fold on_cpu) {
  argument& output = call.arguments.back();
  const std::int64_t results = checked_size(method, fold.result, 1);
  const std::int64_t elements = element_count(fold.extents);
  check_written_shape(method, output, fold.result);
  check_memory(call);
  if (call.in_order && elements > 0)
    call.most_at_once = call.description().kind == family::scan ? elements / fold.length : results;
  const placement chosen = choose_place(call, elements, results);
  const bool does_nothing = elements == 0 || results == 0;
  const segment_bounds bounds = bounds_on(call, does_nothing ? on_host : chosen.device);
  if (bounds.device == on_host && call.offsets != nullptr) check_offsets(method, bounds, fold.length);
  if (results > 0 && elements == 0 && call.if_empty == empty_fold::is_error) {
    fail<shape_error>(method, ": shape ", fold.extents,
                      " has nothing to fold, and so no value; give ufunc::initial");
  }
  make_results(call, chosen, fold.result);
  note_run(call, chosen, fold.extents);
  if (does_nothing) return results == 0 ? void() : fill_with_empty_fold(call);

  stand_ins copies(call);
  copies.gather_on(chosen.device);
  protect_fold(call, chosen, fold, copies);
  plan loops;
  axis_order order;
  // The bits of a fold depend on its whole tree, so if the CPU is needed it does all of it.
  const auto fold_on_cpu = [&](const detail::call& on_host_only) {
    axis_order unused;
    on_cpu(make_fold_job(loops, on_host_only, chosen, fold, on_host, unused));
  };
  outcome ended;
  run_where_chosen(call, chosen, fold.extents, [&](int device) {
    if (device == on_host) return fold_on_cpu(call);
    job job = make_fold_job(loops, call, chosen, fold, device, order);
    job.can_restart =
        call.description().kind != family::scan || call.code.gpu->stop_count == 0 || !overwrites_leaves(call);
    ended = run_to_the_end(call, chosen, job,
                           [&](const outcome& /*left*/) { with_arguments_on_host(call, fold_on_cpu); });
  });
  if (ended.where == nullptr) return copies.write_back();
  if (ended.where->kind == stop_kind::bad_index) check_offsets(method, bounds_on(call, on_host), fold.length);
  raise_failure(call, chosen, ended, unravel(ended.element, fold.extents, order), fold.extents, [&] {
    copies.gather_on(on_host);
    copies.replace(output, on_host);
    fold_on_cpu(call);
  });
}

inline void run_fold(call& call, const char* method, const fold_shape& fold, cpu_fold on_cpu) {
  as_one_call(call,
              [&] { fold_elements(call, method, fold, call.in_order ? fold_in_order_on_cpu : on_cpu); });
}

inline void run_reduce(call& call) {
  bool finds_position = false;
  for (const argument& next : call.arguments) finds_position |= next.missing == pending::fold_position;
  const char* const method = finds_position ? "argmin or argmax" : "reduce";
  const fold_shape fold = shape_of_fold(call, method);
  if (finds_position && fold.length == 0 && checked_size(method, fold.result, 1) > 0) {
    fail<shape_error>(method, ": shape ", fold.extents,
                      " has no element to choose; test for an empty operand before the call");
  }
  resolve_fold_positions(call, fold);
  run_fold(call, method, fold, reduce_on_cpu);
}

inline void run_scan(call& call) {
  run_fold(call, "accumulate", shape_of_fold(call, "accumulate"), scan_on_cpu);
}

inline void run_segments(call& call) {
  const char* const method = call.numpy_rules ? "reduceat" : "reduce_segments";
  const shape& offsets = call.offsets->extents;
  if (offsets.size() != 1 || (!call.numpy_rules && offsets[0] == 0)) {
    fail<shape_error>(method, ": the offsets have shape ", offsets, ", but must be 1-D",
                      call.numpy_rules ? "" : ", with one more than there are segments");
  }
  fold_shape fold = shape_of_fold(call, method);
  fold.set_result(segment_count(offsets[0], call.numpy_rules), true);
  run_fold(call, method, fold, segments_on_cpu);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
