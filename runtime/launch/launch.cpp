// Sends a job to its family's launches.
#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

kernels::fold_space fold_space_of(const job& work, const launch_inputs& inputs) {
  const plan& loops = *work.loops;
  kernels::fold_space space{work.kept_rank, loops.rank, 1, 1, 0, stop_report_of(inputs), {}};
  for (int axis = 0; axis < loops.rank; ++axis) {
    space.axes[axis] = make_divider<kernels::u64>(loops.shape[static_cast<std::size_t>(axis)]);
    (axis < work.kept_rank ? space.lines : space.length) *= space.axes[axis].extent;
  }
  space.whole_length =
      inputs.window.whole_length > 0 ? static_cast<kernels::u64>(inputs.window.whole_length) : space.length;
  return space;
}

void launch_job(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  const site& description = *work.code->description;
  if (work.in_order)
    return (is_fold(description.kind) ? launch_segments : launch_ordered_scatter)(queue, work, inputs);
  if (description.known == algebra::compress) return launch_compress(queue, work, inputs);
  if (sorts(description.known)) return launch_sort(queue, work);
  switch (description.kind) {
    case family::map: return launch_map(queue, description, *work.code->gpu, *work.loops, inputs);
    case family::reduce: return launch_reduce(queue, work, inputs);
    case family::scan: return launch_scan(queue, work, inputs);
    case family::segments: return launch_segments(queue, work, inputs);
    case family::scatter: return launch_scatter(queue, work, inputs);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
