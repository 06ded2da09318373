// `at`, from its arguments to its end.
#pragma once

#include <ufunc/detail/cpu/check_rows.hpp>
#include <ufunc/detail/cpu/scatter_loop.hpp>
#include <ufunc/detail/engine/unfinished.hpp>

#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A plan over the indices alone; the operands before them keep their places, but lead nowhere.
inline void make_index_plan(plan& loops, const call& work, std::size_t first_index, const shape& extents) {
  std::vector<argument> arguments(work.arguments.begin(), work.arguments.end());
  for (std::size_t k = 0; k < first_index; ++k) arguments[k] = {};
  make_plan(loops, arguments, extents);
}

inline void check_indices(const call& work, const placement& chosen, std::size_t first_index,
                          const shape& extents) {
  if (element_count(extents) == 0) return;
  // A lazy index may read GPU memory through its captures.
  bool needs_gpu = work.has_lazy_indices && !can_run_on_cpu(chosen, {});
  for (const argument& next : work.arguments.subspan(first_index)) needs_gpu |= next.array.device != on_host;
  plan loops;
  job task = job_for(work, chosen, loops, chosen.device);
  task.row_count = work.arguments[0].array.extents[0];
  task.only_check = true;
  outcome ended;
  if (needs_gpu) {
    make_index_plan(loops, work, first_index, extents);
    ended = gpu_backend()->run(task);
    if (ended.where == nullptr) return;
  }
  const auto on_cpu = [&] {
    stand_ins copies(work);
    for (argument& next : work.arguments.subspan(first_index)) {
      if (next.array.device != on_host) copies.replace(next, on_host);
    }
    make_index_plan(loops, work, first_index, extents);
    check_rows_on_cpu(task, work.arguments[0].array.extents, work.has_lazy_indices);
  };
  if (!is_error(chosen, ended)) return on_cpu();
  const shape coordinates =
      unravel(ended.element, extents, memory_order(work.arguments.subspan(first_index), extents));
  if (ended.where->kind == stop_kind::bad_index) {
    if (can_run_on_cpu(chosen, ended)) on_cpu();
    fail<shape_error>("at: the index at ", coordinates, " is out of range on axis 0 of shape ",
                      work.arguments[0].array.extents);
  }
  raise_failure(work, chosen, ended, coordinates, extents, on_cpu);
}

// The call's shape is that of the indices, and then the target's other axes. Values broadcast to it.
inline shape shape_of_scatter(const call& work, std::span<argument> values, shape extents) {
  const shape& target = work.arguments[0].array.extents;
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

// Returns the job, whose plan is `loops`. It chooses the order of the axes, unless one is given.
inline job make_scatter_job(plan& loops, const call& work, const placement& chosen, const shape& extents,
                            int device, std::optional<axis_order>& order) {
  layout& target = work.arguments[0].array;
  const layout whole = target;
  target = selected(whole, 0, 0);
  if (!order) order = work.in_order ? row_major_order(extents) : memory_order(work.arguments, extents);
  make_plan_in_order(loops, work.arguments, extents, *order);
  target = whole;
  job task = job_for(work, chosen, loops, device);
  task.row_stride_bytes = whole.stride_bytes[0];
  task.row_count = whole.extents[0];
  return task;
}

[[gnu::cold]] inline void finish_updates(job task, const outcome& ended) {
  if (ended.left == outcome::remainder::all) return scatter_on_cpu(task);
  const plan& loops = *task.loops;
  for_each_row_of(loops, ended.for_cpu, [&](const plan& part) {
    task.loops = &part;
    scatter_on_cpu(task);
  });
}

// A bad index must leave the target as it was. If a copy of the target is cheaper than a pass over the
// indices, this makes one, and checks the indices as it applies them. Returns false if the call is still to
// be done.
inline bool try_one_pass(call& work, const placement& chosen, std::size_t first_index, const shape& extents,
                         std::int64_t indices) {
  const argument& target = work.arguments[0];
  const std::int64_t target_bytes = element_count(target.array.extents) * target.form.item_bytes;
  if (chosen.device == on_host || work.code.gpu->stop_count > 0 || work.code.gpu->capture_count > 1 ||
      target_bytes > indices)
    return false;
  for (const argument& next : work.arguments) {
    if (next.has_memory() && next.array.device != chosen.device) return false;
    if (&next != &target && next.has_memory() && share_bytes(next, target, quick_search)) return false;
  }
  std::vector<argument> arguments(work.arguments.begin(), work.arguments.end());
  call pass = work;
  pass.arguments = arguments;
  append_loop_axes(pass.arguments.subspan(first_index), target.array.rank() - 1);
  const auto loops = std::make_unique<plan>();
  std::optional<axis_order> order;
  job task = make_scatter_job(*loops, pass, chosen, extents, chosen.device, order);
  task.checks_rows = true;
  layout before;
  try {
    before = copied_to(target.array, target.form.item_bytes, chosen.device, work.settings.stream);
  } catch (const out_of_device_memory&) {
    return false;
  }
  if (gpu_backend()->run(task).where == nullptr) return true;
  copy_layout(before, target.array, target.form.item_bytes, work.settings.stream);
  return false;
}

inline void scatter_elements(call& work) {
  const auto first_index = static_cast<std::size_t>(work.description().bodies[body_named::update].slot_count);
  argument& target = work.arguments[0];
  const std::span<argument> indices = work.arguments.subspan(first_index);
  const shape index_extents = settle_shape("at", indices);
  const shape extents = shape_of_scatter(work, work.arguments.subspan(1, first_index - 1), index_extents);
  check_memory(work);
  if (work.in_order) {
    work.extra_gpu_operations = 200;  // for the sort
    work.most_at_once = element_count(target.array.extents);
  }
  const placement chosen = choose_place(work, element_count(extents), 0);
  make_results(work, chosen, extents);
  note_run(work, chosen, extents);

  if (element_count(extents) > 0 &&
      try_one_pass(work, chosen, first_index, extents, element_count(index_extents)))
    return;
  stand_ins copies(work);
  copies.gather_on(chosen.device);
  check_indices(work, chosen, first_index, index_extents);
  if (element_count(extents) == 0) return;
  // A target on the host gets a stand-in on the GPU anyway.
  if (target.array.device == chosen.device) protect_outputs(work, chosen, copies, true);
  // In order, an update that stops holds up the later ones, so the call starts again from a copy.
  const bool restarts = work.in_order && chosen.device != on_host && work.code.gpu->stop_count > 0;
  if (restarts && target.array.device == chosen.device)
    copies.protect_outputs([](const argument& /*target*/) { return true; }, true);
  copies.protect_inputs(nullptr);
  append_loop_axes(indices, target.array.rank() - 1);
  plan loops;
  std::optional<axis_order> order;
  outcome ended;
  run_where_chosen(work, chosen, extents, [&](int device) {
    if (target.array.device != device) copies.replace(target, device);
    job task = make_scatter_job(loops, work, chosen, extents, device, order);
    if (device == on_host) return scatter_on_cpu(task);
    if (restarts) copies.restore_between_rounds(task);
    ended = run_to_the_end(work, chosen, task, [&](const outcome& left) {
      with_arguments_on_host(work, [&](const call& moved) {
        const auto host_loops = std::make_unique<plan>();
        finish_updates(make_scatter_job(*host_loops, moved, chosen, extents, on_host, order), left);
      });
    });
  });
  if (ended.where == nullptr) return copies.write_back();
  raise_failure(work, chosen, ended, unravel(ended.element, extents, *order), extents, [&] {
    copies.replace(target, on_host);
    copies.gather_on(on_host);
    scatter_on_cpu(make_scatter_job(loops, work, chosen, extents, on_host, order));
  });
}

inline void run_scatter(call& work) {
  as_one_call(work, [&] { scatter_elements(work); });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
