// Launches reductions and scans, which both work on tiles.
#include "arguments.hpp"

#include <vector>

namespace ufunc::detail::cuda {
namespace {

unsigned bits_for(kernels::u64 count) { return static_cast<unsigned>(std::bit_width(count - 1)); }
kernels::u64 tiles_of(kernels::u64 count, unsigned bits) { return ((count - 1) >> bits) + 1; }

// Whether memory is denser along the positions than along the lines.
bool prefers_positions(const job& work) {
  if (work.kept_rank == 0) return true;
  const plan& loops = *work.loops;
  const int counted = loops.operand_count - (work.code->description->kind == family::reduce ? 1 : 0);
  const auto wasted = [&](int axis) {
    constexpr std::int64_t cache_line = 128;
    std::int64_t bytes = 0;
    for (int k = 0; k < counted; ++k) {
      if (slot_of_operand(*work.code->description, k).kind != slot_kind::memory) continue;
      bytes += std::min(cache_line, magnitude(loops.operands[static_cast<std::size_t>(k)].stride_bytes[static_cast<std::size_t>(axis)]));
    }
    return bytes;
  };
  return loops.shape[static_cast<std::size_t>(loops.rank - 1)] > 1 && wasted(loops.rank - 1) <= wasted(work.kept_rank - 1);
}

// `side_bits` is how many lines a tile takes at least, if they are its inner side and there are that many.
kernels::fold_tiling make_tiling(const kernels::fold_space& space, unsigned tile_bits, bool positions_are_inner, unsigned side_bits) {
  const unsigned least_line_bits = positions_are_inner ? 0 : std::min({bits_for(space.lines), side_bits, tile_bits / 2});
  kernels::fold_tiling tiling{};
  tiling.positions_are_inner = positions_are_inner;
  tiling.position_bits = std::min(bits_for(space.length), tile_bits - least_line_bits);
  tiling.line_bits = std::min(bits_for(space.lines), tile_bits - tiling.position_bits);
  const kernels::u64 line_tiles = tiles_of(space.lines, tiling.line_bits);
  const kernels::u64 parts = tiles_of(space.length, tiling.position_bits);
  if (line_tiles * parts > std::numeric_limits<std::int32_t>::max()) {
    fail<shape_error>("ufunc: a fold of ", space.lines * space.length, " elements is too large for one launch; make it in parts");
  }
  tiling.line_tiles = static_cast<kernels::u32>(line_tiles);
  tiling.parts = static_cast<kernels::u32>(parts);
  tiling.lanes = 1;
  return tiling;
}

void choose_lanes(kernels::fold_tiling& tiling, const job& work, unsigned most_lanes) {
  const plan& loops = *work.loops;
  const int axis = (tiling.positions_are_inner ? loops.rank : work.kept_rank) - 1;
  const bool is_only_axis = axis == (tiling.positions_are_inner ? work.kept_rank : 0);
  tiling.lanes = std::min(most_lanes, 1U << (tiling.positions_are_inner ? tiling.position_bits : tiling.line_bits));
  while (!is_only_axis && loops.shape[static_cast<std::size_t>(axis)] % tiling.lanes != 0) tiling.lanes /= 2;
  for (int k = 0; k < loops.operand_count; ++k) {
    if (is_vector_along(slot_of_operand(*work.code->description, k), loops.operands[static_cast<std::size_t>(k)], loops, axis, most_lanes)) {
      tiling.vector_operands |= 1U << k;
    }
  }
}

std::size_t shared_bytes_for(const kernels::fold_tiling& tiling, const fold_shape& shape, std::size_t extra_cells) {
  const std::size_t cells = (std::size_t{1} << (tiling.line_bits + tiling.position_bits)) + extra_cells;
  return (cells + cells / 32) * shape.value_bytes;
}

std::int64_t blocks_of(const kernels::fold_tiling& tiling) { return std::int64_t{tiling.line_tiles} * tiling.parts; }

// The parameters are those of the first pass; each pass folds the partial results of the one before.
void run_reduce_passes(launch_queue& queue, const job& work, const launch_inputs& inputs, kernels::reduce_parameters<max_operands>& p) {
  const fold_shape shape = fold_shape_of(*work.code->description, work.code->gpu->operations);
  const bool along = prefers_positions(work);
  unsigned side_bits = 5;
  if (const char* given = std::getenv("UFUNC_TUNE_SIDE")) side_bits = static_cast<unsigned>(std::atoi(given));
  const auto tiling_for = [&](const kernels::fold_space& space) { return make_tiling(space, shape.tile_bits, along, side_bits); };

  scratch_layout layout;
  std::vector<std::size_t> offsets;
  for (kernels::fold_space space = p.space; (space.length = tiling_for(space).parts) > 1;) {
    offsets.push_back(layout.add(space.lines * space.length * shape.value_bytes));
  }
  std::byte* const partials = offsets.empty() ? nullptr : queue.scratch(layout.bytes());
  for (std::size_t pass = 0; pass <= offsets.size(); ++pass) {
    p.tiling = tiling_for(p.space);
    if (p.source.data == nullptr) choose_lanes(p.tiling, work, shape.work.lanes);
    p.target = {as_kernel_pointer(pass < offsets.size() ? partials + offsets[pass] : inputs.window.carry_out),
                along ? p.tiling.parts : 1, along ? 1 : p.space.lines};
    launch_kernel(queue, *work.code->gpu, kernel_kind::reduce, blocks_of(p.tiling), shared_bytes_for(p.tiling, shape, 0), inputs, p);
    p.source = p.target;
    p.space.length = p.tiling.parts;
  }
}

}  // namespace

void launch_reduce(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  launch_join(queue, work, inputs, nullptr, 0);
}

void launch_join(launch_queue& queue, const job& work, const launch_inputs& inputs, std::byte* accumulators, std::int64_t count) {
  kernels::reduce_parameters<max_operands> p;
  p.space = fold_space_of(work, inputs);
  p.source = {as_kernel_pointer(accumulators), 0, 1};
  if (accumulators != nullptr) p.space.length = static_cast<kernels::u64>(count);
  describe_operands(*work.code->description, *work.loops, p.operands);
  run_reduce_passes(queue, work, inputs, p);
}

void launch_scan(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  const fold_shape shape = fold_shape_of(*work.code->description, work.code->gpu->operations);
  kernels::scan_parameters<max_operands> p;
  p.space = fold_space_of(work, inputs);
  p.tiling = make_tiling(p.space, shape.tile_bits, prefers_positions(work), bits_for(kernels::most_look_back_lines));
  choose_lanes(p.tiling, work, shape.work.lanes);
  p.carry_in = as_kernel_pointer(inputs.window.carry_in);
  p.carry_out = as_kernel_pointer(inputs.window.carry_out);
  describe_operands(*work.code->description, *work.loops, p.operands);

  scratch_layout layout;
  std::vector<std::size_t> offsets;
  for (kernels::u64 groups = p.tiling.parts - 1; groups > 0; groups >>= kernels::look_back_bits) {
    offsets.push_back(layout.add(groups * p.space.lines * ((shape.value_bytes + 3) / 4) * sizeof(kernels::u64)));
  }
  if (!offsets.empty()) {
    std::byte* const totals = queue.scratch(layout.bytes());
    queue.zero(totals, layout.bytes());
    for (std::size_t level = 0; level < offsets.size(); ++level) p.totals[level] = reinterpret_cast<kernels::u64*>(totals + offsets[level]);
  }
  const std::size_t prefixes = offsets.empty() ? 1 : std::size_t{1} << p.tiling.line_bits;
  launch_kernel(queue, *work.code->gpu, kernel_kind::scan, blocks_of(p.tiling), shared_bytes_for(p.tiling, shape, prefixes), inputs, p);
}

}  // namespace ufunc::detail::cuda
