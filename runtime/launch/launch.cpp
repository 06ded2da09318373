// Sends a job to the launches of its set of kernels.
#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

kernels::fold_space fold_space_of(const job& job, const launch_inputs& inputs) {
  const plan& loops = *job.loops;
  kernels::fold_space space{job.kept_rank, loops.rank, 1, 1, 0, stop_report_of(inputs), {}};
  for (int axis = 0; axis < loops.rank; ++axis) {
    space.axes[axis] = make_divider<kernels::u64>(loops.shape[static_cast<std::size_t>(axis)]);
    (axis < job.kept_rank ? space.lines : space.length) *= space.axes[axis].extent;
  }
  space.whole_length =
      inputs.window.whole_length > 0 ? static_cast<kernels::u64>(inputs.window.whole_length) : space.length;
  return space;
}

void launch_job(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  const site& description = *job.code->description;
  switch (kernel_set_for(description, static_cast<bool>(job.in_order))) {
    case kernel_set::map: return launch_map(queue, description, *job.code->gpu, *job.loops, inputs);
    case kernel_set::reduce: return launch_reduce(queue, job, inputs);
    case kernel_set::scan: return launch_scan(queue, job, inputs);
    case kernel_set::segments:
    case kernel_set::ordered_fold: return launch_segments(queue, job, inputs);
    case kernel_set::scatter: return launch_scatter(queue, job, inputs);
    case kernel_set::ordered_scatter: return launch_ordered_scatter(queue, job, inputs);
    case kernel_set::compress: return launch_compress(queue, job, inputs);
    case kernel_set::sort: return launch_sort(queue, job);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
