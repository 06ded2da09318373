// See fold_tiles.hpp.
#include "fold_tiles.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Whether memory is denser along the positions than along the lines.
bool prefers_positions(const job& job) {
  const plan& loops = *job.loops;
  if (std::all_of(loops.shape.begin(), loops.shape.begin() + job.kept_rank,
                  [](std::int64_t extent) { return extent == 1; }))
    return true;
  const int counted = loops.operand_count - (job.code->description->kind == family::reduce ? 1 : 0);
  const auto wasted = [&](int axis) {
    constexpr std::int64_t cache_line = 128;
    std::int64_t bytes = 0;
    for (int k = 0; k < counted; ++k) {
      if (slot_of_operand(*job.code->description, k).kind != slot_kind::memory) continue;
      bytes += std::min(
          cache_line,
          magnitude(
              loops.operands[static_cast<std::size_t>(k)].stride_bytes[static_cast<std::size_t>(axis)]));
    }
    return bytes;
  };
  return loops.shape[static_cast<std::size_t>(loops.rank - 1)] > 1 &&
         wasted(loops.rank - 1) <= wasted(job.kept_rank - 1);
}

// `squeeze` gives up that many of a panel's lines, in bits, for its positions.
kernels::fold_tiling shape_tile(const kernels::fold_space& space, const tiling_request& wanted,
                                unsigned squeeze) {
  constexpr unsigned warp_bits = 5;
  const bool along = wanted.positions_are_inner;
  const unsigned inner_bits =
      along ? bits_for(space.length) : std::min(bits_for(space.lines), wanted.side_bits);
  const unsigned lane_bits = std::min(bits_for(wanted.lanes), inner_bits);
  const unsigned run_bits = bits_for(wanted.kernel.each.groups);
  const unsigned natural = std::min(warp_bits, inner_bits - lane_bits);
  kernels::fold_tiling tiling{};
  tiling.positions_are_inner = along;
  const int folded_rank = space.rank - space.kept_rank;
  tiling.is_linear = space.kept_rank <= 2 && folded_rank >= 1 && folded_rank <= 2;
  tiling.has_outer_axes = tiling.is_linear && (space.kept_rank == 2 || folded_rank == 2);
  tiling.lanes = 1U << lane_bits;
  tiling.inner_thread_bits =
      along ? std::min(warp_bits, natural + squeeze) : natural - std::min(natural, squeeze);
  tiling.runs_are_lines = along && inner_bits <= lane_bits + warp_bits && squeeze <= warp_bits;
  const unsigned outer_bits =
      warp_bits - tiling.inner_thread_bits + (along && !tiling.runs_are_lines ? 0 : run_bits);
  const unsigned side_bits =
      lane_bits + tiling.inner_thread_bits + (along && !tiling.runs_are_lines ? run_bits : 0);
  tiling.panel_line_bits = along ? outer_bits : side_bits;
  tiling.panel_position_bits = along ? side_bits : outer_bits;
  tiling.panel_bits =
      std::min(wanted.panels_bits, bits_for(tiles_of(space.length, tiling.panel_position_bits)));
  tiling.line_bits = tiling.panel_line_bits + wanted.panels_bits - tiling.panel_bits;
  return tiling;
}

}  // namespace

kernels::fold_tiling make_tiling(const kernels::fold_space& space, tiling_request wanted) {
  constexpr std::size_t most_shared_bytes = 32768;
  constexpr unsigned warps_bits = 3;
  for (unsigned squeeze = 0;; wanted.panels_bits > warps_bits ? --wanted.panels_bits : ++squeeze) {
    kernels::fold_tiling tiling = shape_tile(space, wanted, squeeze);
    tiling.row_lines = wanted.keeps_to_rows ? space.axes[space.kept_rank - 1].extent : space.lines;
    const kernels::u64 row_tiles = tiles_of(tiling.row_lines, tiling.line_bits);
    const kernels::u64 line_tiles = space.lines / tiling.row_lines * row_tiles;
    const kernels::u64 parts = tiles_of(space.length, tiling.panel_bits + tiling.panel_position_bits);
    if (cell_count(tiling) * wanted.kernel.value_bytes > most_shared_bytes) continue;
    // A smaller tile spreads the work, but must not cost another pass.
    const bool has_idle_warps = wanted.panels_bits > warps_bits && line_tiles * parts < wanted.least_blocks;
    if (has_idle_warps && (parts > 1 || tiling.panel_bits < wanted.panels_bits)) continue;
    if (line_tiles * parts > std::numeric_limits<std::int32_t>::max()) {
      fail<shape_error>("ufunc: a fold of ", space.lines * space.length,
                        " elements is too large for one launch; make it in parts");
    }
    tiling.line_tiles = static_cast<kernels::u32>(line_tiles);
    tiling.row_tiles = static_cast<kernels::u32>(row_tiles);
    tiling.parts = static_cast<kernels::u32>(parts);
    return tiling;
  }
}

tiling_request request_for(const job& job) {
  tiling_request wanted{fold_work_of(*job.code->description, job.code->gpu->operations),
                        prefers_positions(job), 0};
  const int axis = (wanted.positions_are_inner ? job.loops->rank : job.kept_rank) - 1;
  const bool is_only_axis = axis == (wanted.positions_are_inner ? job.kept_rank : 0);
  const std::int64_t extent = job.loops->shape[static_cast<std::size_t>(axis)];
  wanted.lanes = wanted.kernel.each.lanes;
  if (is_only_axis || extent % wanted.lanes == 0) return wanted;
  wanted.keeps_to_rows = !wanted.positions_are_inner && extent > kernels::warp_threads;
  while (!wanted.keeps_to_rows && extent % wanted.lanes != 0) wanted.lanes /= 2;
  return wanted;
}

kernels::u32 vector_operands_of(const job& job, const tiling_request& wanted) {
  const plan& loops = *job.loops;
  const int axis = (wanted.positions_are_inner ? loops.rank : job.kept_rank) - 1;
  kernels::u32 bits = 0;
  for (int k = 0; k < loops.operand_count; ++k) {
    const slot& form = slot_of_operand(*job.code->description, k);
    if (is_vector_along(form, loops.operands[static_cast<std::size_t>(k)], loops, axis,
                        wanted.kernel.each.lanes))
      bits |= 1U << k;
  }
  return bits;
}

bool has_only_vectors(const job& job, const tiling_request& wanted, int count) {
  const kernels::u32 vectors = vector_operands_of(job, wanted);
  for (int k = 0; k < count && wanted.lanes > 1; ++k) {
    if (slot_of_operand(*job.code->description, k).kind == slot_kind::memory && (vectors >> k & 1) == 0)
      return false;
  }
  return true;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
