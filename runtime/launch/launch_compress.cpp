// Launches either half of `compress`.
#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

using compress_parameters = kernels::compress_parameters<max_operands>;

// Cuts up what bytes_for_marks allows: the counts from the total down, and then the marks. Returns the bytes
// of the counts that are added to.
std::size_t place_marks(std::byte* room, std::int64_t tiles, compress_parameters& p) {
  p.levels = 1;
  while ((tiles - 1) >> 8 * p.levels != 0 && p.levels < kernels::most_count_levels) ++p.levels;
  auto* next = reinterpret_cast<kernels::u64*>(room);
  for (unsigned level = p.levels + 1; level-- > 0; next += ((tiles - 1) >> 8 * level) + 1)
    p.counts[level] = next;
  p.marks =
      reinterpret_cast<kernels::u32*>(room + divide_up(reinterpret_cast<std::byte*>(next) - room, 256) * 256);
  return static_cast<std::size_t>(reinterpret_cast<std::byte*>(p.counts[0]) - room);
}

// Whether the operands from `first` to `end` lie on one axis, and can be loaded `lanes` at a time.
bool are_dense(const job& job, int first, int end, unsigned lanes) {
  const site& description = *job.code->description;
  const plan& loops = *job.loops;
  if (lanes == 0 || loops.rank != 1) return false;
  for (int k = first; k < end; ++k) {
    const slot& form = slot_of_operand(description, k);
    if (form.kind == slot_kind::memory &&
        !is_vector_along(form, loops.operands[static_cast<std::size_t>(k)], loops, 0, lanes))
      return false;
  }
  return true;
}

}  // namespace

void launch_compress(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  const bool has_marks = job.marks != nullptr;
  std::byte* const room = has_marks ? job.marks->data : job.loops->operands[0].data;
  const std::int64_t tiles = divide_up(job.loops->size(), kernels::marks_tile);
  compress_parameters p;
  p.space = fold_space_of(job, inputs);
  describe_operands(*job.code->description, *job.loops, p.operands);
  const std::size_t summed_bytes = place_marks(room, tiles, p);
  const int first_mask = job.code->description->bodies[body_named::value].slot_count;
  const compress_work work = compress_work_of(*job.code->description, job.code->gpu->operations);
  const bool has_dense_mask = are_dense(job, first_mask, job.loops->operand_count, work.dense_mask.lanes);
  p.dense_tiles = has_dense_mask ? static_cast<kernels::u32>(job.loops->size() / kernels::marks_tile) : 0;
  p.has_dense_values = are_dense(job, 1, first_mask, 1);
  if (!has_marks) queue.zero(room, summed_bytes);
  launch_kernel(queue, *job.code->gpu, has_marks ? kernel_kind::pick : kernel_kind::mark, tiles,
                kernels::block_threads / kernels::warp_threads * sizeof(kernels::u64), inputs, p);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
