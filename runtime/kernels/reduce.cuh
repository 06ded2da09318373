// One pass of a reduction. The tree joins neighbours, then neighbouring pairs, and so on, as the CPU's does; so
// the bits do not depend on the tiles, the layout or the device.
namespace ufunc_kernels {

template <class Tile>
UFUNC_DEVICE void fill_from_partials(const Tile& tile, const partial_results& source) {
#pragma unroll 4
  for (u32 index = threadIdx.x; index < tile.used_cells(); index += block_threads) {
    const auto at = tile.run_at(index);
    if (at.count <= 0) continue;
    typename Tile::value partial;
    partial.load(in_global_memory(source.data) + (tile.line_of(at, 0) * source.line_step + tile.position_of(at, 0) * source.part_step) * sizeof partial);
    partial.store(tile.cell(index));
  }
}

// Each thread does several levels of the tree in registers, and leaves the result in its span's first cell.
template <class Site, class Tile>
UFUNC_DEVICE void reduce_tile(const Tile& tile) {
  constexpr int radix = 1 << Site::radix_bits;
#pragma unroll 1
  for (u32 done_bits = 0; 1u << done_bits < tile.positions; done_bits += Site::radix_bits) {
    tile.for_each_span(done_bits + Site::radix_bits, [&](u32 line, u32 first) {
      const u32 first_cell = tile.cell_of(line, first);
      const u32 cell_step = tile.cell_of(0, 1) << done_bits;
      const u32 count = ((tile.positions - first - 1) >> done_bits) + 1;
      accumulator<Site> values[radix];
#pragma unroll
      for (u32 k = 0; k < radix; ++k) {
        if (k < count) values[k] = tile.read(first_cell + k * cell_step);
      }
#pragma unroll
      for (u32 step = 1; step < radix; step *= 2) {
#pragma unroll
        for (u32 k = step; k < radix; k += 2 * step) {
          if (k < count) values[k - step] = tile.combine(values[k - step], values[k], tile.first_line + line, tile.first_position + first);
        }
      }
      values[0].store(tile.cell(first_cell));
    });
    __syncthreads();
  }
}

template <class Site>
UFUNC_DEVICE void run_reduce(const u8* state, const reduce_parameters<Site::parameter_count>& p) {
  const fold_tile<Site, reduce_parameters<Site::parameter_count>> tile(state, p);
  if (p.source.data == nullptr) {
    tile.fill();
  } else {
    fill_from_partials(tile, p.source);
  }
  __syncthreads();
  reduce_tile<Site>(tile);
#pragma unroll 1
  for (u32 line = threadIdx.x; line < tile.lines; line += block_threads) {
    const accumulator<Site> total = tile.read(tile.cell_of(line, 0));
    if (p.target.data == nullptr) {
      tile.write_result(total, true, tile.first_line + line, 0);
    } else {
      total.store(p.target.data + ((tile.first_line + line) * p.target.line_step + tile.part * p.target.part_step) * sizeof total);
    }
  }
}

}  // namespace ufunc_kernels
