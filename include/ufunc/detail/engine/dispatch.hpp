// The steps that calls of every family share, once they have a place.
#pragma once

#include <ufunc/detail/arrays/element_access.hpp>
#include <ufunc/detail/engine/placement.hpp>
#include <ufunc/detail/engine/stand_ins.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline bool has_portable_argument(const call& call) {
  bool portable = call.offsets != nullptr && call.offsets->portable;
  for (const argument& next : call.arguments) portable |= next.array.portable;
  return portable;
}

inline void make_results(const call& call, const placement& chosen, const shape& extents,
                         bool zeroed = false) {
  const bool portable = has_portable_argument(call);
  for (argument& next : call.arguments) {
    if (next.missing != pending::new_result) continue;
    next.array =
        allocate(call.code.name, extents, next.form.item_bytes, chosen.result_device, call.settings.stream);
    next.array.portable = portable;
    next.missing = pending::nothing;
    next.is_new = true;
    if (zeroed) zero_layout(next.array, next.form.item_bytes, call.settings.stream);
  }
}

// Whether the function reads a capture in the argument, or follows a pointer to there or to just beside it.
inline bool is_captured(const argument& which, const capture_list& captures) {
  const byte_range range = bytes_spanned(which.array, which.form.item_bytes);
  for (const found_capture& next : captures) {
    if (next.address == nullptr || next.form->kind == capture_kind::state) continue;
    const std::int64_t offset = bytes_between(which.array.data, next.address);
    const std::int64_t beside = next.form->kind == capture_kind::pointee ? which.form.item_bytes + 1 : 0;
    const bool is_part = !is_table(next.form->kind) && !next.form->is_looked_up;
    const auto begin = static_cast<std::int64_t>(is_part ? next.form->read_begin : 0);
    const auto end = static_cast<std::int64_t>(is_part ? next.form->read_end : next.bytes);
    if (offset + end + beside > range.low && offset + begin - beside < range.high) return true;
  }
  return false;
}

// The function must see an output as it was before the call. On the GPU it may meet any output on the host,
// since a later round fetches host memory after an earlier one has written it. A promise rules out what the
// captures do not show.
inline void protect_outputs(const call& call, const placement& chosen, stand_ins& copies,
                            bool keeps_contents) {
  if (call.code.gpu == nullptr) return;
  const gpu_code& code = *call.code.gpu;
  const bool is_promised = code.snapshot_promise != no_capture;
  const bool fetches_later = chosen.device != on_host && code.traits.can_miss && !is_promised;
  copies.protect_outputs(
      [&](const argument& output) {
        return (code.traits.reads_anywhere && !is_promised) ||
               (fetches_later && output.array.device == on_host) || is_captured(output, chosen.captures);
      },
      keeps_contents);
}

// `run(device)` does the call there. A call that only the cost model sent to the GPU comes back if there is
// no room, which the runtime finds out before it writes.
template <class Run>
void run_where_chosen(const call& call, const placement& chosen, const shape& extents, const Run& run) {
  try {
    return run(chosen.device);
  } catch (const out_of_device_memory&) {
    if (chosen.why != cause::gpu_is_faster) throw;
  }
  note_run(call, {.why = cause::gpu_memory_full}, extents);
  run(on_host);
}

// Does a whole call, in which the function may read any array.
template <class Run>
void as_one_call(const call& call, const Run& run) {
  const watched_call watched(call);
  const int outer_errno = std::exchange(errno_of_elements, errno);
  with_array_access(call.code.name, call.settings.stream, run);
  const int final_errno = std::exchange(errno_of_elements, outer_errno);
  if (last_run_record.device == on_host) return;
  if (copies_of_current_call != nullptr) copies_of_current_call->outdate();
  errno = final_errno;
}

inline job job_for(const call& call, const placement& chosen, plan& loops, int device) {
  job job{.code = &call.code,
          .state = call.state,
          .loops = &loops,
          .device = device,
          .stream = call.settings.stream};
  job.in_order = call.in_order;
  job.may_repeat = device != on_host && may_repeat(*call.code.gpu, chosen.captures);
  if (chosen.why == cause::gpu_is_faster)
    job.most_fetched_bytes = chosen.cpu_seconds * gpu_backend()->costs().bus_bytes_a_second;
  return job;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
