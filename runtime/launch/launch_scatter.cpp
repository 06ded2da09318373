// Launches `at`.
#include "arguments.hpp"

#include <ufunc/detail/layouts/overlap.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// From operand 0's address, over every row.
byte_range bytes_of_target(const job& job, std::int64_t item_bytes) {
  byte_range range{0, item_bytes};
  const auto add = [&](std::int64_t reach) { (reach < 0 ? range.low : range.high) += reach; };
  add(job.row_stride_bytes * (job.row_count - 1));
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(job.loops->rank); ++axis) {
    add(job.loops->operands[0].stride_bytes[axis] * (job.loops->shape[axis] - 1));
  }
  return range;
}

using scatter_parameters = kernels::scatter_parameters<max_operands>;

void launch_sums(launch_queue& queue, const job& job, const launch_inputs& inputs, scatter_parameters& p) {
  const std::uint32_t item_bytes = job.code->description->bodies[body_named::update].slots[0].item_bytes;
  const byte_range range = bytes_of_target(job, item_bytes);
  const std::int64_t items = (range.high - range.low) / item_bytes;
  const std::int64_t blocks = divide_up(
      std::min(job.loops->size(), over_gpu(queue, queue.tuning().resident_threads)), kernels::block_threads);
  const bool is_small = !job.only_check && range.high - range.low <= queue.tuning().private_sum_bytes;
  p.lowest_target = as_kernel_pointer(offset_by(job.loops->operands[0].data, range.low));
  p.private_items =
      is_small && job.loops->size() >= 4 * blocks * items ? static_cast<kernels::u32>(items) : 0;
  launch_kernel(queue, *job.code->gpu, kernel_kind::scatter, blocks,
                std::size_t{p.private_items} * item_bytes, inputs, p);
}

void launch_grouped(launch_queue& queue, const job& job, const launch_inputs& inputs, scatter_parameters& p) {
  const std::uint32_t item_bytes = job.code->description->bodies[body_named::update].slots[0].item_bytes;
  const grouping_work grouping = grouping_work_of(*job.code->description);
  const std::size_t batch = std::size_t{grouping.updates} * kernels::block_threads;
  const std::int64_t blocks = std::min(divide_up(job.loops->size(), static_cast<std::int64_t>(batch)),
                                       over_gpu(queue, queue.tuning().grouping_blocks));
  if (!job.only_check) {
    // Targets that share a lock only wait for each other.
    const byte_range range = bytes_of_target(job, item_bytes);
    const auto targets =
        static_cast<std::uint64_t>(std::min(job.loops->size(), (range.high - range.low) / item_bytes));
    p.lock_bits = std::min(static_cast<unsigned>(std::bit_width(targets)) + 3, 18U);
    const std::size_t lock_bytes = sizeof(kernels::ticket_lock) << p.lock_bits;
    std::byte* const locks = queue.scratch(lock_bytes);
    queue.zero(locks, lock_bytes);
    p.locks = reinterpret_cast<kernels::ticket_lock*>(locks);
  }
  const std::size_t shared_bytes =
      sizeof(kernels::update_groups) + batch * (sizeof(short) + grouping.value_bytes);
  launch_kernel(queue, *job.code->gpu, kernel_kind::scatter, blocks, shared_bytes, inputs, p);
}

}  // namespace

void launch_scatter(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  scatter_parameters p;
  p.space = fold_space_of(job, inputs);
  p.row_stride_bytes = job.row_stride_bytes;
  p.row_count = job.row_count;
  p.first_element = 0;
  p.first_unapplied = job.only_check ? 0 : p.space.length;
  p.reports_bad_rows = job.only_check || job.checks_rows;
  describe_operands(*job.code->description, *job.loops, p.operands);
  if (!job.code->gpu->traits.is_sum) return launch_grouped(queue, job, inputs, p);
  // The host waits to see whether an index was bad. So the first launch checks the last updates too, and
  // leaves them to a second, which the host does not wait for.
  const auto unwatched = static_cast<kernels::u64>(over_gpu(queue, queue.tuning().unwatched_updates));
  if (job.checks_rows && p.space.length >= 4 * unwatched) {
    p.first_unapplied = p.space.length - unwatched;
    launch_sums(queue, job, inputs, p);
    queue.mark_last_stop();
    p.first_element = std::exchange(p.first_unapplied, p.space.length);
    p.reports_bad_rows = false;
  }
  launch_sums(queue, job, inputs, p);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
