// Launches reductions and scans, which both work on tiles.
#include "arguments.hpp"

#include <vector>

namespace ufunc::detail::cuda {
namespace {

unsigned bits_for(kernels::u64 count) { return static_cast<unsigned>(std::bit_width(count - 1)); }
kernels::u64 tiles_of(kernels::u64 count, unsigned bits) { return ((count - 1) >> bits) + 1; }

// Whether memory is denser along the positions than along the lines.
bool prefers_positions(const job& work) {
  const plan& loops = *work.loops;
  if (std::all_of(loops.shape.begin(), loops.shape.begin() + work.kept_rank,
                  [](std::int64_t extent) { return extent == 1; }))
    return true;
  const int counted = loops.operand_count - (work.code->description->kind == family::reduce ? 1 : 0);
  const auto wasted = [&](int axis) {
    constexpr std::int64_t cache_line = 128;
    std::int64_t bytes = 0;
    for (int k = 0; k < counted; ++k) {
      if (slot_of_operand(*work.code->description, k).kind != slot_kind::memory) continue;
      bytes += std::min(
          cache_line,
          magnitude(
              loops.operands[static_cast<std::size_t>(k)].stride_bytes[static_cast<std::size_t>(axis)]));
    }
    return bytes;
  };
  return loops.shape[static_cast<std::size_t>(loops.rank - 1)] > 1 &&
         wasted(loops.rank - 1) <= wasted(work.kept_rank - 1);
}

struct tiling_request {
  fold_shape shape;
  bool positions_are_inner;
  unsigned lanes;
  unsigned side_bits;   // the most lines that a unit takes side by side, if they are its inner side
  unsigned units_bits;  // of a tile, if there is that much to do
};

std::size_t cell_count(const kernels::fold_tiling& tiling, unsigned extra_units = 0) {
  return ((std::size_t{1} << tiling.unit_bits) + extra_units) << tiling.line_bits;
}

// `squeeze` gives up that many of a unit's lines, in bits, for its positions.
kernels::fold_tiling shape_tile(const kernels::fold_space& space, const tiling_request& wanted,
                                unsigned squeeze) {
  constexpr unsigned warp_bits = 5;
  const bool along = wanted.positions_are_inner;
  const unsigned inner_bits =
      along ? bits_for(space.length) : std::min(bits_for(space.lines), wanted.side_bits);
  const unsigned lane_bits = std::min(bits_for(wanted.lanes), inner_bits);
  const unsigned run_bits = bits_for(wanted.shape.work.groups);
  const unsigned natural = std::min(warp_bits, inner_bits - lane_bits);
  kernels::fold_tiling tiling{};
  tiling.positions_are_inner = along;
  tiling.is_linear = space.kept_rank <= 1 && space.rank == space.kept_rank + 1;
  tiling.lanes = 1U << lane_bits;
  tiling.inner_thread_bits =
      along ? std::min(warp_bits, natural + squeeze) : natural - std::min(natural, squeeze);
  tiling.runs_are_lines = along && inner_bits <= lane_bits + warp_bits && squeeze <= warp_bits;
  const unsigned outer_bits =
      warp_bits - tiling.inner_thread_bits + (along && !tiling.runs_are_lines ? 0 : run_bits);
  const unsigned side_bits =
      lane_bits + tiling.inner_thread_bits + (along && !tiling.runs_are_lines ? run_bits : 0);
  tiling.unit_line_bits = along ? outer_bits : side_bits;
  tiling.unit_position_bits = along ? side_bits : outer_bits;
  tiling.unit_bits = std::min(wanted.units_bits, bits_for(tiles_of(space.length, tiling.unit_position_bits)));
  tiling.line_bits = tiling.unit_line_bits + wanted.units_bits - tiling.unit_bits;
  return tiling;
}

// Shrinks the tile until its cells fit in shared memory.
kernels::fold_tiling make_tiling(const kernels::fold_space& space, tiling_request wanted) {
  constexpr std::size_t most_shared_bytes = 32768;
  constexpr unsigned warps_bits = 3;
  constexpr kernels::u64 blocks_to_fill_gpu = 2048;
  for (unsigned squeeze = 0;; wanted.units_bits > warps_bits ? --wanted.units_bits : ++squeeze) {
    kernels::fold_tiling tiling = shape_tile(space, wanted, squeeze);
    const kernels::u64 line_tiles = tiles_of(space.lines, tiling.line_bits);
    const kernels::u64 parts = tiles_of(space.length, tiling.unit_bits + tiling.unit_position_bits);
    if (cell_count(tiling) * wanted.shape.value_bytes > most_shared_bytes) continue;
    // A smaller tile spreads the work, but must not cost another pass.
    const bool has_idle_warps = wanted.units_bits > warps_bits && line_tiles * parts < blocks_to_fill_gpu;
    if (has_idle_warps && (parts > 1 || tiling.unit_bits < wanted.units_bits)) continue;
    if (line_tiles * parts > std::numeric_limits<std::int32_t>::max()) {
      fail<shape_error>("ufunc: a fold of ", space.lines * space.length,
                        " elements is too large for one launch; make it in parts");
    }
    tiling.line_tiles = static_cast<kernels::u32>(line_tiles);
    tiling.parts = static_cast<kernels::u32>(parts);
    return tiling;
  }
}

// A run must not cross the end of an axis.
tiling_request request_for(const job& work, unsigned side_bits, unsigned units_bits) {
  tiling_request wanted{fold_shape_of(*work.code->description, work.code->gpu->operations),
                        prefers_positions(work), 0, side_bits, units_bits};
  const int axis = (wanted.positions_are_inner ? work.loops->rank : work.kept_rank) - 1;
  const bool is_only_axis = axis == (wanted.positions_are_inner ? work.kept_rank : 0);
  for (wanted.lanes = wanted.shape.work.lanes;
       !is_only_axis && work.loops->shape[static_cast<std::size_t>(axis)] % wanted.lanes != 0;)
    wanted.lanes /= 2;
  return wanted;
}

kernels::u32 vector_operands_of(const job& work, const tiling_request& wanted) {
  const plan& loops = *work.loops;
  const int axis = (wanted.positions_are_inner ? loops.rank : work.kept_rank) - 1;
  kernels::u32 bits = 0;
  for (int k = 0; k < loops.operand_count; ++k) {
    const slot& form = slot_of_operand(*work.code->description, k);
    if (is_vector_along(form, loops.operands[static_cast<std::size_t>(k)], loops, axis,
                        wanted.shape.work.lanes))
      bits |= 1U << k;
  }
  return bits;
}

// Among the first `count` operands.
bool has_only_vectors(const job& work, const tiling_request& wanted, int count) {
  const kernels::u32 vectors = vector_operands_of(work, wanted);
  for (int k = 0; k < count && wanted.lanes > 1; ++k) {
    if (slot_of_operand(*work.code->description, k).kind == slot_kind::memory && (vectors >> k & 1) == 0)
      return false;
  }
  return true;
}

// What known_tiling in tile.cuh takes for granted.
bool suits_dense_scan(const job& work, const tiling_request& wanted, const kernels::fold_tiling& tiling) {
  return has_only_vectors(work, wanted, work.loops->operand_count) && wanted.shape.is_light &&
         tiling.positions_are_inner && tiling.is_linear && tiling.line_bits == 0 && !tiling.runs_are_lines;
}

std::int64_t blocks_of(const kernels::fold_tiling& tiling) {
  return std::int64_t{tiling.line_tiles} * tiling.parts;
}

// The parameters are those of the first pass; each pass folds the partial results of the one before.
void run_reduce_passes(launch_queue& queue, const job& work, const launch_inputs& inputs,
                       kernels::reduce_parameters<max_operands>& p) {
  // On an H100, 32 to 128 lines and 32 to 128 units are all within 2% of one another; fewer units are slower.
  const tiling_request wanted = request_for(work, 6, prefers_positions(work) ? 5 : 7);
  const fold_shape& shape = wanted.shape;
  const bool along = wanted.positions_are_inner;
  const auto tiling_for = [&](const kernels::fold_space& space) { return make_tiling(space, wanted); };

  scratch_layout layout;
  std::vector<std::size_t> offsets;
  for (kernels::fold_space space = p.space; (space.length = tiling_for(space).parts) > 1;) {
    offsets.push_back(layout.add(space.lines * space.length * shape.value_bytes));
  }
  std::byte* const partials = offsets.empty() ? nullptr : queue.scratch(layout.bytes());
  for (std::size_t pass = 0; pass <= offsets.size(); ++pass) {
    p.tiling = tiling_for(p.space);
    p.tiling.vector_operands = vector_operands_of(work, wanted);
    p.tiling.runs_are_adjacent = !along;
    p.tiling.has_only_vectors = has_only_vectors(work, wanted, work.loops->operand_count - 1);
    p.target = {as_kernel_pointer(pass < offsets.size() ? partials + offsets[pass] : inputs.window.carry_out),
                along ? p.tiling.parts : 1, along ? 1 : p.space.lines};
    const bool is_linear = shape.is_light && p.tiling.is_linear && p.source.data == nullptr;
    launch_kernel(queue, *work.code->gpu, is_linear ? kernel_kind::linear_reduce : kernel_kind::reduce,
                  blocks_of(p.tiling), cell_count(p.tiling) * shape.value_bytes, inputs, p);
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
  p.source = {as_kernel_pointer(accumulators), 0, 1};
  if (accumulators != nullptr) p.space.length = static_cast<kernels::u64>(count);
  describe_operands(*work.code->description, *work.loops, p.operands);
  run_reduce_passes(queue, work, inputs, p);
}

void launch_scan(launch_queue& queue, const job& work, const launch_inputs& inputs) {
  // A line that takes several tiles looks back by itself, so a tile should not have many.
  tiling_request wanted = request_for(work, 7, 3);
  const fold_shape& shape = wanted.shape;
  kernels::scan_parameters<max_operands> p;
  p.space = fold_space_of(work, inputs);
  // With a carry there is one line, and its tile must have no room for others.
  if (inputs.window.carry_in != nullptr) p.space.length = std::max<kernels::u64>(p.space.length, 1 << 20);
  // A chain is as quick as memory if each link has some 64 tiles side by side, as measured on an H100.
  constexpr unsigned link_bits = 6;
  constexpr unsigned least_side_bits = 3;
  const unsigned line_bits = bits_for(p.space.lines);
  p.is_chained = !wanted.positions_are_inner && line_bits >= link_bits + least_side_bits;
  if (make_tiling(p.space, wanted).parts > 1)
    wanted.side_bits = p.is_chained ? std::min(wanted.side_bits, line_bits - link_bits) : least_side_bits;
  tiling_request doubled = wanted;
  doubled.shape.work.groups *= 2;
  const bool is_dense = suits_dense_scan(work, wanted, make_tiling(p.space, doubled));
  p.tiling = make_tiling(p.space, is_dense ? doubled : wanted);
  p.space = fold_space_of(work, inputs);
  p.tiling.parts =
      static_cast<kernels::u32>(tiles_of(p.space.length, p.tiling.unit_bits + p.tiling.unit_position_bits));
  p.tiling.vector_operands = vector_operands_of(work, wanted);
  p.carry_in = as_kernel_pointer(inputs.window.carry_in);
  p.carry_out = as_kernel_pointer(inputs.window.carry_out);
  describe_operands(*work.code->description, *work.loops, p.operands);

  p.is_chained |= p.tiling.parts == 1 && p.carry_in == nullptr;
  scratch_layout layout;
  std::vector<std::size_t> offsets;
  const kernels::u64 totals_a_line = std::min(p.tiling.parts - 1, p.is_chained ? 1 : p.tiling.parts);
  for (kernels::u64 groups = totals_a_line; groups > 0; groups >>= kernels::look_back_bits) {
    offsets.push_back(
        layout.add(groups * p.space.lines * ((shape.value_bytes + 3) / 4) * sizeof(kernels::u64)));
  }
  if (!offsets.empty()) {
    std::byte* const totals = queue.scratch(layout.bytes());
    queue.zero(totals, layout.bytes());
    for (std::size_t level = 0; level < offsets.size(); ++level)
      p.totals[level] = reinterpret_cast<kernels::u64*>(totals + offsets[level]);
  }
  const std::size_t cells = cell_count(p.tiling, offsets.empty() && p.carry_in == nullptr ? 0 : 1);
  launch_kernel(queue, *work.code->gpu, is_dense ? kernel_kind::dense_scan : kernel_kind::scan,
                blocks_of(p.tiling), cells * shape.value_bytes, inputs, p);
}

}  // namespace ufunc::detail::cuda
