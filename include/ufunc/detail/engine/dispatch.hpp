// The steps that calls of every family share, once they have a place.
#pragma once

#include <ufunc/detail/engine/placement.hpp>
#include <ufunc/detail/engine/stand_ins.hpp>

namespace ufunc::detail {

inline void make_results(const call& work, const placement& chosen, const shape& extents,
                         bool zeroed = false) {
  if (chosen.device == on_host && work.settings.stream != nullptr && gpu_backend() != nullptr) {
    gpu_backend()->wait_for(work.settings.stream);
  }
  bool portable = work.offsets != nullptr && work.offsets->portable;
  for (const argument& next : work.arguments) portable |= next.array.portable;
  for (argument& next : work.arguments) {
    if (next.missing != pending::new_result) continue;
    next.array =
        allocate(work.code.name, extents, next.form.item_bytes, chosen.result_device, work.settings.stream);
    next.array.portable = portable;
    next.missing = pending::nothing;
    if (zeroed) zero_layout(next.array, next.form.item_bytes, work.settings.stream);
  }
}

// `run(device)` does the call there. A call that only the cost model sent to the GPU comes back if there is
// no room, which the runtime finds out before it writes.
template <class Run>
void run_where_chosen(const call& work, const placement& chosen, const shape& extents, const Run& run) {
  try {
    return run(chosen.device);
  } catch (const out_of_device_memory&) {
    if (chosen.why != cause::gpu_is_faster) throw;
  }
  note_run(work, {.why = cause::gpu_memory_full}, extents);
  run(on_host);
}

inline job job_for(const call& work, plan& loops, int device) {
  return {.code = &work.code,
          .state = work.state,
          .loops = &loops,
          .device = device,
          .stream = work.settings.stream};
}

// `repeat()` does the failed work again on the CPU, where a throw has an exception to give.
template <class Repeat>
[[noreturn, gnu::cold]] void raise_failure(const call& work, const failure_site& where,
                                           const shape& coordinates, const shape& extents,
                                           const Repeat& repeat) {
  if (where.kind == failure_kind::thrown && locate_data(work).gpu_table == nullptr) repeat();
  std::int64_t element = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    element = element * extents[axis] + coordinates[axis];
  std::string what = "it threw an exception, which could not be repeated on the CPU";
  if (where.kind == failure_kind::assertion) {
    what = *where.text == '\0' ? "it aborted" : message("the assertion '", where.text, "' failed");
  } else if (where.kind == failure_kind::too_deep) {
    what = "its recursion is too deep for a GPU thread's stack; use a loop, or ufunc::on(ufunc::cpu)";
  }
  throw kernel_error(
      message(where.file, ":", where.line, ": ", work.code.name, " failed on the GPU at element ", element,
              ", index ", coordinates, " of shape ", extents, ": ", what),
      where.file, where.line, element);
}

}  // namespace ufunc::detail
