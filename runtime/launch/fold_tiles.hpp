// Cuts a reduction or a scan into the tiles of tool/kernels/tile.cuh.
//
// A fold is a table whose rows are its lines and whose columns are the positions along a line. A CUDA block
// takes a tile of that table, and each warp takes panels of the tile. In a panel, a thread holds a few runs,
// and a run is a few lanes that are neighbours in memory, so that one vector load fetches it. Runs, and the
// threads of a warp, lie along the inner side, which is the one on which memory is denser. Loads therefore
// coalesce whichever axis is folded. All these sizes are powers of two, and are kept as their logarithms.
//
// Take the sums of the rows of a row-major matrix of floats with 4096 columns. The positions are inner. A
// thread has 4 runs of 4 lanes, so a panel is 32 * 4 * 4 = 512 positions of one line, and 8 panels cover the
// line. For the sums of the columns, the lines are inner: a run's 4 lanes then belong to 4 neighbouring
// lines, and a thread's runs are at different positions of those lines.
//
// Shared memory has a cell for the total of each line in each panel. If a line is longer than a tile, it has
// several parts. A reduction joins their totals in another pass, and a scan passes them from tile to tile.
#pragma once

#include "arguments.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

inline unsigned bits_for(kernels::u64 count) { return static_cast<unsigned>(std::bit_width(count - 1)); }
inline kernels::u64 tiles_of(kernels::u64 count, unsigned bits) { return ((count - 1) >> bits) + 1; }

struct tiling_request {
  fold_work kernel;
  bool positions_are_inner;
  unsigned lanes;              // the kernel's, or fewer if a run would cross the end of an axis
  unsigned side_bits = 0;      // the most lines that a panel takes side by side, if they are its inner side
  unsigned panels_bits = 0;    // of a tile, if there is that much to do
  bool keeps_to_rows = false;  // no tile crosses the end of the last kept axis, and so no run does
  kernels::u64 least_blocks = 0;  // that would fill the GPU
};

// The caller then chooses the sizes.
tiling_request request_for(const job& job);

// Shrinks the tile until its cells fit in shared memory.
kernels::fold_tiling make_tiling(const kernels::fold_space& space, tiling_request wanted);

// A bit for each operand whose lanes move as one vector.
kernels::u32 vector_operands_of(const job& job, const tiling_request& wanted);

// Among the first `count` operands.
bool has_only_vectors(const job& job, const tiling_request& wanted, int count);

// These two say what known_tiling in tile.cuh takes for granted.
inline bool is_known(const tiling_request& wanted, const kernels::fold_tiling& tiling) {
  return wanted.kernel.is_light && tiling.is_linear && !tiling.has_outer_axes &&
         tiling.lanes == wanted.kernel.each.lanes;
}
inline bool is_dense(const tiling_request& wanted, const kernels::fold_tiling& tiling) {
  return is_known(wanted, tiling) && tiling.positions_are_inner && tiling.panel_line_bits == 0 &&
         !tiling.runs_are_lines;
}

inline std::size_t cell_count(const kernels::fold_tiling& tiling, unsigned extra_panels = 0) {
  return ((std::size_t{1} << tiling.panel_bits) + extra_panels) << tiling.line_bits;
}

inline std::int64_t blocks_of(const kernels::fold_tiling& tiling) {
  return std::int64_t{tiling.line_tiles} * tiling.parts;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
