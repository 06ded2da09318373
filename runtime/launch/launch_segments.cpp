// Launches a segmented fold: marks the bundles that lie inside segments, folds them level by level, and then
// folds the segments. A fold in order is one launch of the same kind, in which a whole line may be the
// segment.
#include "arguments.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

class segments_launcher {
 public:
  segments_launcher(launch_queue& queue, const job& job, const launch_inputs& inputs)
      : queue_(queue), job_(job), inputs_(inputs) {
    const fold_window& window = inputs.window;
    const bool is_whole = window.segment_count == 0;
    p_.space = fold_space_of(job, inputs);
    p_.offsets = reinterpret_cast<const kernels::i64*>(job.segments.offsets);
    p_.segment_count = static_cast<kernels::u64>(job.segments.count);
    p_.numpy_rules = job.segments.numpy_rules;
    p_.may_be_empty = job.segments.may_be_empty;
    p_.window_begin = static_cast<kernels::u64>(window.begin);
    p_.window_end = is_whole ? p_.space.length : static_cast<kernels::u64>(window.end);
    p_.carry_in = as_kernel_pointer(window.carry_in);
    p_.carry_out = as_kernel_pointer(window.carry_out);
    describe_operands(*job.code->description, *job.loops, p_.operands);
    first_ = static_cast<kernels::u64>(window.first_segment);
    count_ = is_whole ? p_.segment_count : static_cast<kernels::u64>(window.segment_count);
  }

  void check() { launch(kernels::segment_phase::check, 0, 0, p_.segment_count, kernels::warp_threads); }

  void fold() {
    const int levels = make_room();
    if (levels > 0)
      launch(kernels::segment_phase::mark_bundles, levels, first_, count_, tasks_a_warp(count_));
    for (int level = 1; level <= levels; ++level) {
      const unsigned bits = kernels::segment_bundle_bits * static_cast<unsigned>(level);
      const kernels::u64 bundles = (p_.window_end >> bits) - (p_.window_begin >> bits);
      if (bundles > 0)
        launch(kernels::segment_phase::fold_bundles, level - 1, p_.window_begin >> bits,
               bundles * p_.space.lines, tasks_a_warp(bundles * p_.space.lines / 8));
    }
    launch(kernels::segment_phase::fold_segments, levels, first_, count_ * p_.space.lines,
           tasks_a_warp(count_ * p_.space.lines));
  }

  void fold_in_order() {
    const site& description = *job_.code->description;
    const chain_work chain = fold_chain_work(description, job_.code->gpu->operations);
    const kernels::u64 segments = std::max<kernels::u64>(count_, 1);
    const kernels::u64 tasks = segments * p_.space.lines;
    const bool are_many = std::cmp_greater_equal(tasks, over_gpu(queue_, queue_.tuning().lone_chains));
    const bool keep_alone = chain.together == 0 || (are_many && are_lines_neighbours());
    p_.start_at = job_.in_order.start_at;
    p_.longest_alone = keep_alone ? ~kernels::u64{0} : kernels::warp_threads;
    const bool are_short = (p_.window_end - p_.window_begin) / segments <= p_.longest_alone;
    launch(kernels::segment_phase::fold_segments, 0, first_, tasks,
           are_short && are_many ? kernels::warp_threads : tasks_a_warp(tasks),
           std::size_t{chain.together} * kernels::block_threads * description.accumulator().item_bytes);
  }

 private:
  // Whether threads that take neighbouring lines read memory more densely than a warp would along one line.
  bool are_lines_neighbours() const {
    const plan& loops = *job_.loops;
    std::int64_t lead = 0;
    for (int k = 0; k + 1 < loops.operand_count && job_.kept_rank > 0; ++k) {
      if (slot_of_operand(*job_.code->description, k).kind != slot_kind::memory) continue;
      const axis_values& strides = loops.operands[static_cast<std::size_t>(k)].stride_bytes;
      lead += magnitude(strides[static_cast<std::size_t>(loops.rank - 1)]) -
              magnitude(strides[static_cast<std::size_t>(job_.kept_rank - 1)]);
    }
    return lead >= 0;
  }

  // Fewer than a full warp's worth, if there would be too few warps to fill a GPU.
  kernels::u32 tasks_a_warp(kernels::u64 tasks) const {
    const auto warps = static_cast<kernels::u64>(over_gpu(queue_, queue_.tuning().segment_warps));
    return static_cast<kernels::u32>(std::clamp<kernels::u64>(tasks / warps, 1, kernels::warp_threads));
  }

  // Returns the number of levels.
  int make_room() {
    const std::size_t value_bytes = job_.code->description->accumulator().item_bytes;
    const auto bundles_at = [&](int level) {
      return p_.space.length >> kernels::segment_bundle_bits * static_cast<unsigned>(level);
    };
    int levels = 0;
    while (levels + 1 < kernels::most_segment_levels && bundles_at(levels + 1) > 1) ++levels;
    if (levels == 0) return 0;
    scratch_layout layout;
    std::array<std::size_t, kernels::most_segment_levels> wanted{};
    std::array<std::size_t, kernels::most_segment_levels> bundles{};
    for (int level = 1; level <= levels; ++level)
      wanted[static_cast<std::size_t>(level)] = layout.add(bundles_at(level));
    const std::size_t flag_bytes = layout.bytes();
    for (int level = 1; level <= levels; ++level)
      bundles[static_cast<std::size_t>(level)] = layout.add(bundles_at(level) * p_.space.lines * value_bytes);
    std::byte* const room = queue_.scratch(layout.bytes());
    queue_.zero(room, flag_bytes);
    for (std::size_t level = 0; level < wanted.size(); ++level) {
      p_.wanted[level] = as_kernel_pointer(room + wanted[level]);
      p_.bundles[level] = as_kernel_pointer(room + bundles[level]);
    }
    return levels;
  }

  void launch(kernels::segment_phase phase, int level, kernels::u64 first, kernels::u64 tasks,
              kernels::u32 each, std::size_t shared_bytes = 0) {
    p_.phase = phase;
    p_.level = level;
    p_.first_segment = first;
    p_.task_count = tasks;
    p_.tasks_a_warp = each;
    const std::int64_t blocks =
        divide_up(static_cast<std::int64_t>(tasks),
                  std::int64_t{each} * (kernels::block_threads / kernels::warp_threads));
    launch_kernel(queue_, *job_.code->gpu, job_.in_order ? kernel_kind::ordered_fold : kernel_kind::segments,
                  blocks, shared_bytes, inputs_, p_);
  }

  launch_queue& queue_;
  const job& job_;
  const launch_inputs& inputs_;
  kernels::segments_parameters<max_operands> p_;
  kernels::u64 first_;
  kernels::u64 count_;
};

}  // namespace

void launch_segments(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  segments_launcher launcher(queue, job, inputs);
  if (job.only_check) return launcher.check();
  job.in_order ? launcher.fold_in_order() : launcher.fold();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
