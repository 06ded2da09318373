// A for_each, from its extents to its end. Its body writes as it goes, so an element that stops on the GPU
// cannot be run again alone. The whole loop starts again, from what the memory held before it.
#pragma once

#include <ufunc/detail/engine/unfinished.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Runs the positions from `begin` to `end`, in row-major order.
inline void run_positions(const cpu_block& code, const void* state, const shape& extents, std::int64_t begin,
                          std::int64_t end) {
  const std::size_t last = extents.size() - 1;
  std::array<std::int64_t, max_axes> coordinates;
  std::array<void*, max_axes> locals;
  std::int64_t rest = begin;
  for (std::size_t axis = last + 1; axis-- > 0; rest /= extents[axis]) {
    coordinates[axis] = rest % extents[axis];
    locals[axis] = &coordinates[axis];
  }
  while (begin < end) {
    const std::int64_t count = smaller(end - begin, extents[last] - coordinates[last]);
    code.run(state, locals.data(), count, nullptr);
    begin += count;
    coordinates[last] = 0;
    for (std::size_t axis = last; axis-- > 0 && ++coordinates[axis] == extents[axis];) coordinates[axis] = 0;
  }
}

// The captures show every array that a body can reach, unless it follows pointers or has cold paths.
inline bool has_only_host_arrays(const record& code, const capture_list& captures) {
  if (code.gpu == nullptr) return gpu_backend() == nullptr;
  for (const found_capture& next : captures) {
    if (next.device != on_host || (next.form->kind == capture_kind::guard && !is_initialised(next)))
      return false;
  }
  return !code.gpu->traits.looks_up && !code.gpu->traits.needs_cpu;
}

inline void loop_on_cpu(const call& call, const placement& chosen, const shape& extents) {
  // The estimate leaves out the memory that the body moves.
  constexpr std::size_t usual_bytes = 16;
  cpu_block code = chosen_cpu_block(call.code);
  if (code.run_shared != nullptr && has_only_host_arrays(call.code, chosen.captures))
    code.run = code.run_shared;
  with_written_arrays(call.code.name, call.settings.stream, [&] {
    share_work(
        workload_of(code, usual_bytes, element_count(extents)),
        [&](std::int64_t begin, std::int64_t end) { run_positions(code, call.state, extents, begin, end); });
  });
}

// The bytes of a capture that the loop is expected to write, or else that kernels read, as a 1-D layout.
inline layout bytes_of_capture(const found_capture& which, bool are_written) {
  const capture& form = *which.form;
  const std::uint64_t begin = are_written ? form.write_begin : form.read_begin;
  const std::uint64_t end = are_written ? form.write_end : form.read_end;
  layout bytes = is_table(form.kind) ? row_major(which.address, {which.bytes}, 1)
                                     : row_major(which.address + begin, {end - begin}, 1);
  bytes.device = which.device;
  // A copy then follows the array's other streams. The capture keeps the storage alive.
  bytes.owner = {std::shared_ptr<storage>(), which.owner};
  return bytes;
}

inline bool is_written(const found_capture& which) {
  return which.address != nullptr && which.form->write_granule != 0;
}

// Empty if kernels can write what this call has captured.
inline std::string why_kernels_cannot_write(const capture_list& captures) {
  for (const found_capture& written : captures) {
    if (!is_written(written)) continue;
    for (const found_capture& other : captures) {
      const capture& form = *other.form;
      if (other.address == nullptr || form.kind == capture_kind::state || form.kind == capture_kind::pointee)
        continue;
      if (form.mapping_at != not_in_packet &&
          reinterpret_cast<std::uintptr_t>(other.address) % form.alignment != 0)
        return message("'", other.name, "' is not aligned for its type");
      // Kernels read such an object from a copy of its own.
      if (form.copy_at == not_in_packet ||
          !share_bytes(bytes_of_capture(written, true), 1, bytes_of_capture(other, false), 1, quick_search))
        continue;
      return message("'", other.name, "' is a reference into '", written.name,
                     "', which is written; read it as an element of that, or capture it by value");
    }
  }
  return {};
}

// What the tables in GPU memory held before the loop. The host's keep theirs until it has ended.
class resident_backups {
 public:
  explicit resident_backups(stream_handle stream) : stream_(stream) {}

  void take(const capture_list& captures) {
    for (const found_capture& next : captures) {
      if (!is_written(next) || next.device == on_host) continue;
      homes_.push_back(bytes_of_capture(next, is_table(next.form->kind)));
      copies_.push_back(copied_to(homes_.back(), 1, next.device, stream_));
    }
  }

  void restore() const {
    for (std::size_t k = 0; k < copies_.size(); ++k) copy_layout(copies_[k], homes_[k], 1, stream_);
  }

 private:
  stream_handle stream_;
  // These go in step. A vector of pairs would add to the time that every user's file takes to compile.
  std::vector<layout> homes_;
  std::vector<layout> copies_;
};

inline outcome loop_on_gpu(const call& call, const placement& chosen, const shape& extents) {
  axis_order order;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) order.push_back(static_cast<std::int64_t>(axis));
  plan loops;
  make_plan_in_order(loops, call.arguments, extents, order);
  job job = job_for(call, chosen, loops, chosen.device);
  job.can_restart = job.may_repeat;
  resident_backups backups(call.settings.stream);
  if (job.may_repeat) {
    job.restore = [](void* context) { static_cast<const resident_backups*>(context)->restore(); };
    backups.take(chosen.captures);
    job.restore_context = &backups;
  }
  for (const found_capture& next : chosen.captures)
    job.writes_host_tables |= is_written(next) && next.device == on_host;
  return run_to_the_end(call, chosen, job, [&](const outcome& /*left*/) {
    const elements_errno_scope scope;
    loop_on_cpu(call, chosen, extents);
  });
}

// Only the CPU has an exception to give. If the GPU has left no trace, the whole loop runs there, since a
// position may throw because of what others have done.
[[gnu::cold]] inline void repeat_failed_loop(const call& call, const placement& chosen, const shape& extents,
                                             const outcome& ended) {
  bool has_left_traces = false;
  for (const found_capture& next : chosen.captures)
    has_left_traces |= is_written(next) && next.device != on_host;
  has_left_traces &= !may_repeat(*call.code.gpu, chosen.captures);
  const std::int64_t count = element_count(extents);
  if (!has_left_traces && ended.where->kind == stop_kind::thrown && can_run_on_cpu(chosen, ended))
    return finish_on_cpu(call, ended, count, count, [&] { loop_on_cpu(call, chosen, extents); });
  shape coordinates = extents;
  std::int64_t rest = ended.element;
  for (std::size_t axis = extents.size(); axis-- > 0; rest /= extents[axis])
    coordinates[axis] = rest % extents[axis];
  // Its writes to arrays in GPU memory go to copies, which are dropped.
  raise_failure(call, chosen, ended, coordinates, extents, [&] {
    host_copies copies(call.settings.stream, true);
    const current_call_scope scope(&copies);
    run_positions(chosen_cpu_block(call.code), call.state, extents, ended.element, ended.element + 1);
  });
}

inline void loop_over(call& call, const shape& extents) {
  const std::int64_t count = checked_size("for_each", extents, 1);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    call.arguments[axis] = {.array = row_major(nullptr, extents, 0),
                            .form = call.description().bodies[body_named::element].slots[axis]};
    call.arguments[axis].array.stride_bytes[axis] = 1;
  }
  const placement chosen = choose_place(call, count, 0);
  note_run(call, chosen, extents);
  if (count == 0) return;
  if (const std::string why = chosen.device != on_host ? why_kernels_cannot_write(chosen.captures) : "";
      !why.empty()) {
    if (!can_run_on_cpu(chosen, {})) fail<error>(call.code.name, ": cannot run on the GPU, because ", why);
    // The record of a run takes one address to mean one text.
    last_run_record.detail_source = nullptr;
    note_run(call, without_kernel(why.c_str()), extents);
    last_run_record.detail_source = nullptr;
    return loop_on_cpu(call, chosen, extents);
  }
  run_where_chosen(call, chosen, extents, [&](int device) {
    if (device == on_host) return loop_on_cpu(call, chosen, extents);
    const outcome ended = loop_on_gpu(call, chosen, extents);
    if (ended.where != nullptr) repeat_failed_loop(call, chosen, extents, ended);
  });
}

inline void run_loop(call& call, const shape& extents) {
  host_copies* const outer = copies_of_current_call;
  as_one_call(call, [&] {
    // A loop inside a loop must write the same copies of arrays.
    const current_call_scope scope(outer != nullptr && outer->may_be_written() ? outer
                                                                               : copies_of_current_call);
    loop_over(call, extents);
  });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
