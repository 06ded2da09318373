// `compress`, from its arguments to its end. They are the result, the value leaves and the mask's leaves.
#pragma once

#include <ufunc/detail/cpu/compress_loop.hpp>
#include <ufunc/detail/engine/unfinished.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// NumPy would take rows with a mask of fewer axes, where broadcasting would take columns. So neither is done.
inline shape shape_of_compress(const call& call) {
  const auto first_mask = static_cast<std::size_t>(call.description().bodies[body_named::value].slot_count);
  const std::span<argument> values = call.arguments.subspan(1, first_mask - 1);
  const shape extents = settle_shape(call.code.name, call.arguments.subspan(first_mask));
  checked_size(call.code.name, extents, 1);
  const bool has_shape = !values.empty() && values[0].missing == pending::nothing;
  if (const shape given = broadcast_shape(call.code.name, values); has_shape && given != extents) {
    fail<shape_error>(call.code.name, ": the mask has shape ", extents, ", and the operand ", given,
                      "; they must be the same, so stretch one with broadcast_to, or pick whole rows with "
                      "take(a, flatnonzero(mask))");
  }
  resolve_indices(values, extents);
  if (!values.empty() && values[0].missing == pending::fold_position) {
    values[0].array = row_major(nullptr, extents, 1);
    values[0].missing = pending::nothing;
  }
  return extents;
}

class compress_runner {
 public:
  compress_runner(const call& call, const placement& chosen, const shape& extents)
      : call_(call), chosen_(chosen), extents_(extents), result_(call.arguments[0]) {}

  void run_on(int device) const {
    if (device == on_host) return run_on_cpu();
    const outcome ended = run_on_gpu();
    if (ended.where == nullptr) return;
    if (is_error(chosen_, ended)) {
      raise_failure(call_, chosen_, ended, unravel(ended.element, extents_, row_major_order(extents_)),
                    extents_, [&] { run_on_cpu(); });
    }
    finish_on_cpu(call_, ended, element_count(extents_), element_count(extents_), [&] {
      const elements_errno_scope scope;
      run_on_cpu();
    });
  }

 private:
  // The arguments, with every leaf on `device`, and no result yet.
  std::vector<argument> gathered_on(int device) const {
    std::vector<argument> arguments(call_.arguments.begin(), call_.arguments.end());
    arguments[0].array = {};
    call moved = call_;
    moved.arguments = std::span(arguments).subspan(1);
    stand_ins copies(moved);
    for (argument& next : moved.arguments) {
      if (next.has_memory() && next.array.device != device) copies.replace(next, device);
    }
    return arguments;
  }

  layout allocate_result(std::int64_t count, int device) const {
    return allocate(call_.code.name, {count}, result_.form.item_bytes, device, call_.settings.stream);
  }

  void deliver(const layout& made) const {
    result_.array =
        made.device == chosen_.result_device
            ? made
            : copied_to(made, result_.form.item_bytes, chosen_.result_device, call_.settings.stream);
  }

  void run_on_cpu() const {
    const std::vector<argument> arguments = gathered_on(on_host);
    plan loops;
    make_plan_in_order(loops, arguments, extents_, row_major_order(extents_));
    const job job = job_for(call_, chosen_, loops, on_host);
    host_compressor compressor(job);
    const layout made = allocate_result(compressor.mark(), on_host);
    compressor.pick(made.data);
    deliver(made);
  }

  outcome run_on_gpu() const {
    const int device = chosen_.device;
    const std::vector<argument> arguments = gathered_on(device);
    plan loops;
    make_plan_in_order(loops, arguments, extents_, row_major_order(extents_));
    job job = job_for(call_, chosen_, loops, device);
    const auto run_into = [&](const layout& target) {
      loops.operands[0].data = target.data;
      loops.operands[0].owner = target.owner.get();
      loops.operands[0].device = device;
      return gpu_backend()->run(job);
    };
    layout marks =
        allocate(call_.code.name, {bytes_for_marks(loops.size())}, 1, device, call_.settings.stream);
    if (outcome ended = run_into(marks); ended.where != nullptr) return ended;
    std::int64_t count = 0;
    marks.extents = {};
    copy_layout(marks, row_major(&count, {}, sizeof count), sizeof count, call_.settings.stream);
    const layout made = allocate_result(count, device);
    job.marks = marks.owner.get();
    outcome ended = count > 0 ? run_into(made) : outcome{};
    if (ended.where == nullptr) deliver(made);
    return ended;
  }

  const call& call_;
  const placement& chosen_;
  const shape& extents_;
  argument& result_;
};

inline void compress_elements(call& call) {
  const shape extents = shape_of_compress(call);
  const std::int64_t count = element_count(extents);
  check_memory(call);
  const placement chosen = choose_place(call, count, count / 2);
  note_run(call, chosen, extents);
  if (count == 0) return make_results(call, chosen, {0});
  run_where_chosen(call, chosen, extents,
                   [&](int device) { compress_runner(call, chosen, extents).run_on(device); });
  call.arguments[0].array.portable = has_portable_argument(call);
}

inline void run_compress(call& call) {
  as_one_call(call, [&] { compress_elements(call); });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
