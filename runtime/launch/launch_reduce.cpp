// Launches a reduction, pass by pass.
#include "fold_tiles.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// A bit for each leaf that changes along the positions. Nothing if one of those differs between neighbouring
// lines too, or if the lines or the positions are too few to gain.
std::optional<kernels::u32> staged_operands_of(const job& job, const kernels::fold_space& space) {
  const plan& loops = *job.loops;
  const auto kept = static_cast<std::size_t>(job.kept_rank);
  if (kept == 0 || loops.shape[kept - 1] < 48 || space.length < 8 ||
      pairs_run(*job.code->description, job.code->gpu->operations) == 0)
    return std::nullopt;
  kernels::u32 staged = 0;
  for (int k = 0; k + 1 < loops.operand_count; ++k) {
    const axis_values& strides = loops.operands[static_cast<std::size_t>(k)].stride_bytes;
    if (std::all_of(strides.begin() + job.kept_rank, strides.begin() + loops.rank, std::logical_not{}))
      continue;
    if (strides[kept - 1] != 0) return std::nullopt;
    staged |= 1U << k;
  }
  return staged;
}

class reduce_launcher {
 public:
  reduce_launcher(launch_queue& queue, const job& job, const launch_inputs& inputs)
      : queue_(queue), job_(job), inputs_(inputs), wanted_(request_for(job)) {
    p_.space = fold_space_of(job, inputs);
    p_.source = {};
    describe_operands(*job.code->description, *job.loops, p_.operands);
  }

  void start_from(std::byte* accumulators, std::int64_t count) {
    p_.source = {as_kernel_pointer(accumulators), 1, p_.space.lines};
    p_.space.length = static_cast<kernels::u64>(count);
  }

  // Each pass folds the partial results of the one before.
  void run() {
    const std::optional<kernels::u32> staged =
        p_.source.data == nullptr ? staged_operands_of(job_, p_.space) : std::nullopt;
    const policy& tuning = queue_.tuning();
    wanted_.positions_are_inner &= !staged;
    const bool along = wanted_.positions_are_inner;
    wanted_.side_bits = static_cast<unsigned>(tuning.reduce_side_bits);
    wanted_.panels_bits = static_cast<unsigned>(along ? tuning.reduce_along_bits : tuning.reduce_across_bits);
    wanted_.least_blocks = static_cast<kernels::u64>(over_gpu(queue_, tuning.reduce_blocks));

    scratch_layout layout;
    std::vector<std::size_t> offsets;
    kernels::fold_space later = p_.space;
    later.length = staged ? tiles_of(later.length, pairs_part_bits()) : make_tiling(later, wanted_).parts;
    for (; later.length > 1; later.length = make_tiling(later, wanted_).parts)
      offsets.push_back(layout.add(later.lines * later.length * wanted_.kernel.value_bytes));
    std::byte* const partials = offsets.empty() ? nullptr : queue_.scratch(layout.bytes());
    for (std::size_t pass = 0; pass <= offsets.size(); ++pass) {
      kernels::u8* const target =
          as_kernel_pointer(pass < offsets.size() ? partials + offsets[pass] : inputs_.window.carry_out);
      p_.space.length = pass == 0 && staged ? launch_pairs(*staged, target) : launch_tiles(target);
      p_.source = p_.target;
    }
  }

 private:
  // These two return the number of parts.
  kernels::u64 launch_tiles(kernels::u8* target) {
    const bool along = wanted_.positions_are_inner;
    const fold_work& kernel = wanted_.kernel;
    p_.tiling = make_tiling(p_.space, wanted_);
    p_.tiling.vector_operands = vector_operands_of(job_, wanted_);
    p_.tiling.runs_are_adjacent = !along || (kernel.value_bytes > kernels::most_spread_bytes &&
                                             kernel.each.groups > 1 && !p_.tiling.runs_are_lines);
    p_.tiling.has_only_vectors = has_only_vectors(job_, wanted_, job_.loops->operand_count - 1);
    p_.target = {target, along ? p_.tiling.parts : 1, along ? 1 : p_.space.lines};
    kernel_kind kind = kernel_kind::reduce;
    if (kernel.is_light && p_.tiling.is_linear && p_.source.data == nullptr)
      kind = has_dense_reduce(kernel) && is_dense(wanted_, p_.tiling) ? kernel_kind::dense_reduce
                                                                      : kernel_kind::linear_reduce;
    launch_kernel(queue_, *job_.code->gpu, kind, blocks_of(p_.tiling),
                  cell_count(p_.tiling) * kernel.value_bytes, inputs_, p_);
    return p_.tiling.parts;
  }

  kernels::u64 launch_pairs(kernels::u32 staged, kernels::u8* target) {
    p_.target = {target, 1, p_.space.lines};
    kernels::pairs_parameters<max_operands> pairs;
    pairs.space = p_.space;
    pairs.staged_operands = staged;
    pairs.row_blocks = static_cast<kernels::u32>(row_blocks());
    pairs.line_blocks = static_cast<kernels::u32>(line_blocks());
    pairs.part_bits = pairs_part_bits();
    pairs.target = p_.target;
    std::copy_n(p_.operands, job_.loops->operand_count, pairs.operands);
    const kernels::u64 parts = tiles_of(p_.space.length, pairs.part_bits);
    launch_kernel(
        queue_, *job_.code->gpu, kernel_kind::pairs, line_blocks() * static_cast<std::int64_t>(parts),
        std::size_t{kernels::block_threads} * staged_bytes(*job_.code->description), inputs_, pairs);
    return parts;
  }

  std::int64_t row_length() const { return job_.loops->shape[static_cast<std::size_t>(job_.kept_rank - 1)]; }
  std::int64_t row_blocks() const { return divide_up(row_length(), kernels::block_threads); }
  std::int64_t line_blocks() const {
    return static_cast<std::int64_t>(p_.space.lines) / row_length() * row_blocks();
  }

  // Lines are cut only as far as it takes to fill the GPU.
  unsigned pairs_part_bits() const {
    constexpr unsigned least_bits = 7;
    const auto parts = static_cast<kernels::u64>(
        std::max<std::int64_t>(1, over_gpu(queue_, queue_.tuning().pairs_blocks) / line_blocks()));
    return std::clamp(bits_for((p_.space.length - 1) / parts + 1), least_bits, kernels::most_pairs_part_bits);
  }

  launch_queue& queue_;
  const job& job_;
  const launch_inputs& inputs_;
  tiling_request wanted_;
  kernels::reduce_parameters<max_operands> p_;
};

}  // namespace

void launch_reduce(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  reduce_launcher(queue, job, inputs).run();
}

void launch_join(launch_queue& queue, const job& job, const launch_inputs& inputs, std::byte* accumulators,
                 std::int64_t count) {
  reduce_launcher launcher(queue, job, inputs);
  launcher.start_from(accumulators, count);
  launcher.run();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
