// `at`, from its arguments to its end.
#pragma once

#include <ufunc/detail/cpu/check_rows.hpp>
#include <ufunc/detail/cpu/scatter_loop.hpp>
#include <ufunc/detail/engine/unfinished.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A plan over the indices alone; the operands before them keep their places, but lead nowhere.
inline void make_index_plan(plan& loops, const call& call, std::size_t first_index, const shape& extents) {
  std::vector<argument> arguments(call.arguments.begin(), call.arguments.end());
  for (std::size_t k = 0; k < first_index; ++k) arguments[k] = {};
  make_plan(loops, arguments, extents);
}

inline void check_indices(const call& call, const placement& chosen, std::size_t first_index,
                          const shape& extents) {
  if (element_count(extents) == 0) return;
  // A lazy index may read GPU memory through its captures.
  bool needs_gpu = call.has_lazy_indices && !can_run_on_cpu(chosen, {});
  for (const argument& next : call.arguments.subspan(first_index)) needs_gpu |= next.array.device != on_host;
  plan loops;
  job job = job_for(call, chosen, loops, chosen.device);
  job.row_count = call.arguments[0].array.extents[0];
  job.only_check = true;
  outcome ended;
  if (needs_gpu) {
    make_index_plan(loops, call, first_index, extents);
    ended = gpu_backend()->run(job);
    if (ended.where == nullptr) return;
  }
  const auto on_cpu = [&] {
    stand_ins copies(call);
    for (argument& next : call.arguments.subspan(first_index)) {
      if (next.array.device != on_host) copies.replace(next, on_host);
    }
    make_index_plan(loops, call, first_index, extents);
    check_rows_on_cpu(job, call.arguments[0].array.extents, call.has_lazy_indices);
  };
  if (!is_error(chosen, ended)) return on_cpu();
  const shape coordinates =
      unravel(ended.element, extents, memory_order(call.arguments.subspan(first_index), extents));
  if (ended.where->kind == stop_kind::bad_index) {
    if (can_run_on_cpu(chosen, ended)) on_cpu();
    fail<shape_error>("at: the index at ", coordinates, " is out of range on axis 0 of shape ",
                      call.arguments[0].array.extents);
  }
  raise_failure(call, chosen, ended, coordinates, extents, on_cpu);
}

// The call's shape is that of the indices, and then the target's other axes. Values broadcast to it.
inline shape shape_of_scatter(const call& call, std::span<argument> values, shape extents) {
  const shape& target = call.arguments[0].array.extents;
  if (target.empty()) fail<shape_error>("at: the target is 0-D, so it has no first axis to index");
  for (std::size_t axis = 1; axis < target.size(); ++axis) extents.push_back(target[axis]);
  checked_size("at", extents, 1);
  const shape given = broadcast_shape("at", values);
  bool fits = given.size() <= extents.size();
  for (std::size_t axis = 0; fits && axis < given.size(); ++axis) {
    fits = given[axis] == 1 || given[axis] == extents[extents.size() - given.size() + axis];
  }
  if (!fits) {
    fail<shape_error>("at: cannot broadcast the values, shape ", given, ", to ", extents,
                      ", the shape of the indices and then of one row of the target, shape ", target);
  }
  resolve_indices(values, extents);
  return extents;
}

// Returns the job, whose plan is `loops`. It chooses the order of the axes if that is still empty.
inline job make_scatter_job(plan& loops, const call& call, const placement& chosen, const shape& extents,
                            int device, axis_order& order) {
  layout& target = call.arguments[0].array;
  const layout whole = target;
  target = selected(whole, 0, 0);
  if (order.empty()) order = call.in_order ? row_major_order(extents) : memory_order(call.arguments, extents);
  make_plan_in_order(loops, call.arguments, extents, order);
  target = whole;
  job job = job_for(call, chosen, loops, device);
  job.row_stride_bytes = whole.stride_bytes[0];
  job.row_count = whole.extents[0];
  return job;
}

[[gnu::cold]] inline void finish_updates(job job, const outcome& ended) {
  if (ended.left == outcome::remainder::all) return scatter_on_cpu(job);
  const plan& loops = *job.loops;
  for_each_row_of(loops, ended.for_cpu, [&](const plan& part) {
    job.loops = &part;
    scatter_on_cpu(job);
  });
}

// A bad index must leave the target as it was. If a copy of the target is cheaper than a pass over the
// indices, this makes one, and checks the indices as it applies them. Returns false if the call is still to
// be done.
inline bool try_one_pass(call& call, const placement& chosen, std::size_t first_index, const shape& extents,
                         std::int64_t indices) {
  const argument& target = call.arguments[0];
  const std::int64_t target_bytes = element_count(target.array.extents) * target.form.item_bytes;
  if (chosen.device == on_host || call.code.gpu->stop_count > 0 || call.code.gpu->capture_count > 1 ||
      target_bytes > indices)
    return false;
  for (const argument& next : call.arguments) {
    if (next.has_memory() && next.array.device != chosen.device) return false;
    if (&next != &target && next.has_memory() && share_bytes(next, target, quick_search)) return false;
  }
  std::vector<argument> arguments(call.arguments.begin(), call.arguments.end());
  detail::call pass = call;
  pass.arguments = arguments;
  append_loop_axes(pass.arguments.subspan(first_index), target.array.rank() - 1);
  const auto loops = std::make_unique<plan>();
  axis_order order;
  job job = make_scatter_job(*loops, pass, chosen, extents, chosen.device, order);
  job.checks_rows = true;
  layout before;
  try {
    before = copied_to(target.array, target.form.item_bytes, chosen.device, call.settings.stream);
  } catch (const out_of_device_memory&) {
    return false;
  }
  if (gpu_backend()->run(job).where == nullptr) return true;
  copy_layout(before, target.array, target.form.item_bytes, call.settings.stream);
  return false;
}

inline copiable_target target_to_copy(const call& call) {
  const argument& target = call.arguments[0];
  const std::uint32_t item_bytes = target.form.item_bytes;
  neutral_value neutral = call.neutral;
  if (call.description().known == algebra::integer_sum) neutral = {true, 0};
  // This zero is negative, since adding a positive one would change -0.
  if (call.description().known == algebra::floating_sum)
    neutral = {true, std::uint64_t{1} << (8 * item_bytes - 1)};
  if (!neutral.is_known || call.in_order || !is_row_major(target.array, item_bytes)) return {};
  return {element_count(target.array.extents) * item_bytes, neutral.bits};
}

inline void scatter_elements(call& call) {
  const auto first_index = static_cast<std::size_t>(call.description().bodies[body_named::update].slot_count);
  argument& target = call.arguments[0];
  const std::span<argument> indices = call.arguments.subspan(first_index);
  const shape index_extents = settle_shape("at", indices);
  const shape extents = shape_of_scatter(call, call.arguments.subspan(1, first_index - 1), index_extents);
  check_memory(call);
  if (call.in_order) {
    call.extra_gpu_operations = 200;  // for the sort
    call.most_at_once = element_count(target.array.extents);
  }
  const placement chosen = choose_place(call, element_count(extents), 0);
  make_results(call, chosen, extents);
  note_run(call, chosen, extents);

  if (element_count(extents) > 0 &&
      try_one_pass(call, chosen, first_index, extents, element_count(index_extents)))
    return;
  stand_ins copies(call);
  copies.gather_on(chosen.device);
  check_indices(call, chosen, first_index, index_extents);
  if (element_count(extents) == 0) return;
  // A target on the host gets a stand-in on the GPU anyway.
  if (target.array.device == chosen.device) protect_outputs(call, chosen, copies, true);
  // In order, an update that stops holds up the later ones, so the call starts again from a copy.
  const bool restarts = call.in_order && chosen.device != on_host && call.code.gpu->stop_count > 0;
  if (restarts && target.array.device == chosen.device)
    copies.protect_outputs([](const argument& /*target*/) { return true; }, true);
  copies.protect_inputs(nullptr);
  append_loop_axes(indices, target.array.rank() - 1);
  plan loops;
  axis_order order;
  outcome ended;
  run_where_chosen(call, chosen, extents, [&](int device) {
    if (target.array.device != device) copies.replace(target, device);
    job job = make_scatter_job(loops, call, chosen, extents, device, order);
    if (device == on_host) return scatter_on_cpu(job, target_to_copy(call));
    if (restarts) copies.restore_between_rounds(job);
    ended = run_to_the_end(call, chosen, job, [&](const outcome& left) {
      with_arguments_on_host(call, [&](const detail::call& moved) {
        const auto host_loops = std::make_unique<plan>();
        finish_updates(make_scatter_job(*host_loops, moved, chosen, extents, on_host, order), left);
      });
    });
  });
  if (ended.where == nullptr) return copies.write_back();
  raise_failure(call, chosen, ended, unravel(ended.element, extents, order), extents, [&] {
    copies.replace(target, on_host);
    copies.gather_on(on_host);
    scatter_on_cpu(make_scatter_job(loops, call, chosen, extents, on_host, order));
  });
}

inline void run_scatter(call& call) {
  as_one_call(call, [&] { scatter_elements(call); });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
