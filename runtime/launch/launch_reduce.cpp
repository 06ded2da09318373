// Launches a reduction, pass by pass.
#include "fold_tiles.hpp"

#include <vector>

namespace ufunc::detail::cuda {
namespace {

// The parameters are those of the first pass; each pass folds the partial results of the one before.
void run_reduce_passes(launch_queue& queue, const job& work, const launch_inputs& inputs,
                       kernels::reduce_parameters<max_operands>& p) {
  // The best of 32 to 128 lines and of 32 to 128 units, on an H100, with the benchmark's sums.
  tiling_request wanted = request_for(work);
  const bool along = wanted.positions_are_inner;
  wanted.side_bits = 6;
  wanted.units_bits = along ? 5 : 7;

  scratch_layout layout;
  std::vector<std::size_t> offsets;
  for (kernels::fold_space space = p.space; (space.length = make_tiling(space, wanted).parts) > 1;) {
    offsets.push_back(layout.add(space.lines * space.length * wanted.kernel.value_bytes));
  }
  std::byte* const partials = offsets.empty() ? nullptr : queue.scratch(layout.bytes());
  for (std::size_t pass = 0; pass <= offsets.size(); ++pass) {
    p.tiling = make_tiling(p.space, wanted);
    p.tiling.vector_operands = vector_operands_of(work, wanted);
    p.tiling.runs_are_adjacent = !along;
    p.tiling.has_only_vectors = has_only_vectors(work, wanted, work.loops->operand_count - 1);
    p.target = {as_kernel_pointer(pass < offsets.size() ? partials + offsets[pass] : inputs.window.carry_out),
                along ? p.tiling.parts : 1, along ? 1 : p.space.lines};
    const bool is_linear = wanted.kernel.is_light && p.tiling.is_linear && p.source.data == nullptr;
    launch_kernel(queue, *work.code->gpu, is_linear ? kernel_kind::linear_reduce : kernel_kind::reduce,
                  blocks_of(p.tiling), cell_count(p.tiling) * wanted.kernel.value_bytes, inputs, p);
    p.source = p.target;
    p.space.length = p.tiling.parts;
  }
}

}  // namespace

void launch_reduce(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  launch_join(queue, work, inputs, nullptr, 0);
}

void launch_join(launch_queue& queue, const job& work, const launch_inputs& inputs, std::byte* accumulators,
                 std::int64_t count) {
  kernels::reduce_parameters<max_operands> p;
  p.space = fold_space_of(work, inputs);
  p.source = {as_kernel_pointer(accumulators), 1, p.space.lines};
  if (accumulators != nullptr) p.space.length = static_cast<kernels::u64>(count);
  describe_operands(*work.code->description, *work.loops, p.operands);
  run_reduce_passes(queue, work, inputs, p);
}

}  // namespace ufunc::detail::cuda
