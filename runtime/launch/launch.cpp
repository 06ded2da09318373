// Sends a job to its family's launches.
#include "arguments.hpp"

namespace ufunc::detail::cuda {

failure decode_failure(const gpu_code& code, std::uint64_t word) {
  static constexpr failure_site bad_index{failure_kind::bad_index, 0, "", ""};
  if (word == no_failure) return {};
  const std::uint64_t site_index = word & kernels::bad_index_site;
  return {site_index == kernels::bad_index_site ? &bad_index : code.failure_sites + site_index,
          static_cast<std::int64_t>(word >> kernels::failure_site_bits)};
}

kernels::fold_space fold_space_of(const job& work, const launch_inputs& inputs) {
  const plan& loops = *work.loops;
  kernels::fold_space space{work.kept_rank, loops.rank, 1, 1, failure_report_of(inputs), {}};
  for (int axis = 0; axis < loops.rank; ++axis) {
    space.axes[axis] = make_divider<kernels::u64>(loops.shape[static_cast<std::size_t>(axis)]);
    (axis < work.kept_rank ? space.lines : space.length) *= space.axes[axis].extent;
  }
  return space;
}

void launch_job(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  switch (work.code->description->kind) {
    case family::map: return launch_map(queue, *work.code->description, *work.code->gpu, *work.loops, inputs);
    case family::reduce: return launch_reduce(queue, work, inputs);
    case family::scan: return launch_scan(queue, work, inputs);
    case family::segments: return launch_segments(queue, work, inputs);
    case family::scatter: return launch_scatter(queue, work, inputs);
  }
}

}  // namespace ufunc::detail::cuda
