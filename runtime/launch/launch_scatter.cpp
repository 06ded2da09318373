// Launches `at`.
#include "arguments.hpp"

#include <ufunc/detail/arrays/overlap.hpp>

namespace ufunc::detail::cuda {
namespace {

// From operand 0's address, over every row.
byte_range bytes_of_target(const job& work, std::int64_t item_bytes) {
  byte_range range{0, item_bytes};
  const auto add = [&](std::int64_t reach) { (reach < 0 ? range.low : range.high) += reach; };
  add(work.row_stride_bytes * (work.row_count - 1));
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(work.loops->rank); ++axis) {
    add(work.loops->operands[0].stride_bytes[axis] * (work.loops->shape[axis] - 1));
  }
  return range;
}

}  // namespace

void launch_scatter(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  constexpr std::int64_t most_private_bytes = 24576;
  const site& description = *work.code->description;
  const slot& target = description.bodies[0].slots[0];
  const bool is_sum = description.known != algebra::unknown;
  kernels::scatter_parameters<max_operands> p;
  p.space = fold_space_of(work, inputs);
  p.row_stride_bytes = work.row_stride_bytes;
  p.row_count = work.row_count;
  p.only_check = work.only_check;
  p.locks = nullptr;
  p.private_items = 0;
  describe_operands(description, *work.loops, p.operands);

  const byte_range range = bytes_of_target(work, target.item_bytes);
  const bool is_small = !work.only_check && range.high - range.low <= most_private_bytes;
  // Threads that retry get in one another's way, so a small target is better off with fewer.
  const std::int64_t blocks =
      std::min(divide_up(work.loops->size(), kernels::block_threads),
               std::int64_t{queue.limits().multiprocessors} * (is_small && !is_sum ? 1 : 8));
  const std::int64_t items = (range.high - range.low) / target.item_bytes;
  p.lowest_target = as_kernel_pointer(offset_by(work.loops->operands[0].data, range.low));
  if (is_sum && is_small && work.loops->size() >= 4 * blocks * items)
    p.private_items = static_cast<kernels::u32>(items);
  if (!is_sum && !work.only_check && (target.item_bytes > 8 || target.alignment != target.item_bytes)) {
    std::byte* const locks = queue.scratch(kernels::scatter_locks * sizeof(kernels::u32));
    queue.zero(locks, kernels::scatter_locks * sizeof(kernels::u32));
    p.locks = reinterpret_cast<kernels::u32*>(locks);
  }
  launch_kernel(queue, *work.code->gpu, kernel_kind::scatter, blocks,
                std::size_t{p.private_items} * target.item_bytes, inputs, p);
}

}  // namespace ufunc::detail::cuda
