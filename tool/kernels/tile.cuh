// How reductions and scans read their operands: a warp takes a panel of a block's tile into registers, in the
// order of the operands' memory. So loads coalesce for any layout, and the fold still goes by position.
// runtime/launch/fold_tiles.hpp explains tiles, panels and runs with an example.
namespace ufunc_kernels {

// A dense kernel, or one across lines, is launched only for its own kind of tiling, which so folds into its
// code.
template <class Site>
UFUNC_DEVICE fold_tiling known_tiling(fold_tiling given) {
  if constexpr (Site::is_dense || Site::is_across) {
    given.positions_are_inner = Site::is_dense;
    given.runs_are_lines = given.has_outer_axes = false;
    given.runs_are_adjacent = Site::has_adjacent_runs;
    given.lanes = Site::fold_lanes;
  }
  if constexpr (Site::is_dense) {
    given.inner_thread_bits = 5;
    given.panel_line_bits = 0;
  }
  return given;
}

// Shared memory has a cell for each line and panel.
template <class Site, class Parameters>
struct fold_tile : folder<Site, Parameters> {
  using base = folder<Site, Parameters>;
  using base::p;

  u32 part;
  u64 first_line;
  u64 first_position;
  int lines;
  int positions;

  UFUNC_DEVICE fold_tile(const u8* packet, const Parameters& parameters) : base{packet, parameters} {
    const fold_tiling& tiling = p.tiling;
    // Neighbouring blocks take neighbouring memory.
    const u32 inner_tiles = tiling.positions_are_inner ? tiling.parts : tiling.line_tiles;
    const u32 outer_tile = blockIdx.x / inner_tiles;
    const u32 inner_tile = blockIdx.x - outer_tile * inner_tiles;
    const u32 position_bits = tiling.panel_bits + tiling.panel_position_bits;
    part = tiling.positions_are_inner ? inner_tile : outer_tile;
    u32 line_tile = tiling.positions_are_inner ? outer_tile : inner_tile;
    u64 row_start = 0;
    if (!Site::is_dense && !Site::is_across && tiling.row_lines != p.space.lines) {
      row_start = line_tile / tiling.row_tiles * tiling.row_lines;
      line_tile %= tiling.row_tiles;
    }
    first_line = row_start + (u64(line_tile) << tiling.line_bits);
    first_position = u64(part) << position_bits;
    lines = int(least(row_start + tiling.row_lines - first_line, 1ull << tiling.line_bits));
    positions = int(least(p.space.length - first_position, 1ull << position_bits));
  }

  UFUNC_DEVICE bool is_filled() const {
    return lines == 1 << p.tiling.line_bits &&
           positions == 1 << (p.tiling.panel_bits + p.tiling.panel_position_bits);
  }
  UFUNC_DEVICE bool is_whole() const {
    return p.tiling.has_only_vectors && p.tiling.lanes == Site::fold_lanes && is_filled();
  }
  UFUNC_DEVICE u32 panels() const { return ((positions - 1) >> p.tiling.panel_position_bits) + 1; }
  UFUNC_DEVICE u8* cell(u32 line, u32 panel) const {
    return shared_memory() + ((panel << p.tiling.line_bits) + line) * Site::value_bytes;
  }
  UFUNC_DEVICE accumulator<Site> read(u32 line, u32 panel) const {
    accumulator<Site> found;
    found.load(cell(line, panel));
    return found;
  }
};

// A thread's part of a panel. Lines and positions count from the tile's corner. `Whole` promises that the
// operands move as vectors, and that a full panel has all its lanes.
template <class Site, class Parameters, bool Whole = false>
struct thread_runs {
  static constexpr int lanes = Site::fold_lanes;
  static constexpr int runs = Site::fold_groups;
  using tile_type = fold_tile<Site, Parameters>;
  using value = accumulator<Site>;
  struct offset_set {
    typename tile_type::offset_list of;
  };

  const tile_type& tile;
  const fold_tiling tiling;
  int first_count;
  u32 panel;  // along the line
  int line;   // of the first run
  int position;
  int line_step;  // from one run to the next
  int position_step;
  u32 warp_lane_distance;  // in the warp, to the thread with the next positions of the same lines
  u32 threads_along;       // that share those lines
  u32 rank_along;          // of this thread, among them
  value values[runs][lanes];

  // What is set on only some paths holds its register from the start of the kernel. Clearing it first costs
  // instructions, so that is done only where registers are short.
  template <class Values>
  UFUNC_DEVICE static void clear_if_crowded(Values (&all)[runs]) {
    if constexpr (Site::value_bytes > 4 || Site::operand_count > 2 || Site::is_across)
      memset(all, 0, sizeof all);
  }

  UFUNC_DEVICE thread_runs(const tile_type& whole, u32 panel_in_tile)
      : tile(whole), tiling(known_tiling<Site>(whole.p.tiling)) {
    const bool along = tiling.positions_are_inner;
    const u32 inner = threadIdx.x % warp_threads & ((1u << tiling.inner_thread_bits) - 1);
    const u32 outer = threadIdx.x % warp_threads >> tiling.inner_thread_bits;
    const u32 outer_threads = warp_threads >> tiling.inner_thread_bits;
    panel = panel_in_tile & ((1u << tiling.panel_bits) - 1);
    line = int((panel_in_tile >> tiling.panel_bits << tiling.panel_line_bits) +
               (along ? outer : inner * tiling.lanes));
    const u32 runs_before = (along ? inner : outer) * (tiling.runs_are_adjacent ? runs : 1);
    position = int((panel << tiling.panel_position_bits) + runs_before * (along ? tiling.lanes : 1));
    line_step = tiling.runs_are_lines ? int(outer_threads) : 0;
    const u32 runs_apart = tiling.runs_are_adjacent ? 1 : (along ? warp_threads : outer_threads);
    position_step = tiling.runs_are_lines ? 0 : int(runs_apart * (along ? tiling.lanes : 1));
    warp_lane_distance = along ? 1 : 1u << tiling.inner_thread_bits;
    threads_along = along ? 1u << tiling.inner_thread_bits : outer_threads;
    rank_along = along ? inner : outer;
    first_count = count(0);
    clear_if_crowded(values);
  }

  UFUNC_DEVICE bool along() const { return tiling.positions_are_inner; }
  UFUNC_DEVICE int line_of(int run, int lane) const { return line + run * line_step + (along() ? 0 : lane); }
  UFUNC_DEVICE int position_of(int run, int lane) const {
    return position + run * position_step + (along() ? lane : 0);
  }
  // How many of the run's lanes exist; zero or less for none.
  UFUNC_DEVICE int count(int run) const {
    const int lines_left = tile.lines - line_of(run, 0);
    const int positions_left = tile.positions - position_of(run, 0);
    return (along() ? lines_left : positions_left) > 0
               ? least(int(tiling.lanes), along() ? positions_left : lines_left)
               : 0;
  }
  // Whether that lane is a line of its own, once the lanes along a line are folded into the first.
  UFUNC_DEVICE bool is_column(int lane) const { return lane == 0 || !along(); }

  UFUNC_DEVICE value combine(const value& left, const value& right) const {
    return tile.combine(left, right, tile.first_line + line, tile.first_position + position);
  }

  UFUNC_DEVICE bool is_vector(int k) const {
    return lanes > 1 && (Whole || (tiling.vector_operands >> k & 1) != 0);
  }
  UFUNC_DEVICE i64 lane_stride(int k) const {
    return tile.p.operands[k].stride_bytes[(along() ? tile.p.space.rank : tile.p.space.kept_rank) - 1];
  }

  static __device__ __noinline__ offset_set locate_anywhere(const Parameters& p, u64 at_line,
                                                            u64 at_position) {
    offset_set found;
    typename tile_type::base{nullptr, p}.template locate<0, Site::operand_count>(at_line, at_position,
                                                                                 found.of);
    return found;
  }

  // The offsets so far are as if the inner axis of each kind had no end.
  UFUNC_DEVICE void add_outer_axes(int run, offset_set& offsets) const {
    const fold_space& space = tile.p.space;
    const auto add = [&](int outer_axis, u64 index) {
      const i64 wraps = i64(quotient(index, space.axes[outer_axis + 1]));
#pragma unroll
      for (int k = 0; k < Site::operand_count; ++k) {
        const i64* const strides = tile.p.operands[k].stride_bytes + outer_axis;
        offsets.of[k] += wraps * (strides[0] - i64(space.axes[outer_axis + 1].extent) * strides[1]);
      }
    };
    if (space.kept_rank == 2) add(0, tile.first_line + line_of(run, 0));
    if (space.rank - space.kept_rank == 2) add(space.kept_rank, tile.first_position + position_of(run, 0));
  }

  // Calls `visit(run, offsets)` for each run. A test between the runs would hold up their loads.
  template <class Visit>
  UFUNC_DEVICE void for_each_run(const Visit& visit) const {
    if constexpr (Site::is_linear && !Site::is_dense && !Site::is_across) {
      if (tiling.has_outer_axes) return visit_runs<true>(visit);
    }
    visit_runs<false>(visit);
  }

  template <bool AddsOuterAxes, class Visit>
  UFUNC_DEVICE void visit_runs(const Visit& visit) const {
    offset_set next;
    offset_set step;
#pragma unroll
    for (int k = 0; k < Site::operand_count; ++k) {
      const i64 line_stride = tile.p.operands[k].stride_bytes[tile.p.space.kept_rank > 1 ? 1 : 0];
      const i64 position_stride = tile.p.operands[k].stride_bytes[tile.p.space.rank - 1];
      next.of[k] =
          i64(tile.first_line + line) * line_stride + i64(tile.first_position + position) * position_stride;
      step.of[k] = line_step * line_stride + position_step * position_stride;
    }
#pragma unroll
    for (int run = 0; run < runs; ++run) {
      if (!Site::is_linear && (!tiling.is_linear || tiling.has_outer_axes))
        next = locate_anywhere(tile.p, tile.first_line + line_of(run, 0),
                               tile.first_position + position_of(run, 0));
      offset_set own = next;
      if (AddsOuterAxes) add_outer_axes(run, own);
      visit(run, own.of);
#pragma unroll
      for (int k = 0; k < Site::operand_count; ++k) next.of[k] += step.of[k];
    }
  }

  // `Full` promises that all of a thread's runs are alike, in the whole warp.
  template <bool Full>
  UFUNC_DEVICE bool has(int run, int lane) const {
    return (Full && (Whole || Site::is_dense)) || lane < (Full ? first_count : count(run));
  }
  UFUNC_DEVICE bool is_full() const {
    if (Site::is_dense)
      return line < tile.lines && int((panel + 1) << tiling.panel_position_bits) <= tile.positions;
    return __all_sync(~0u, count(runs - 1) == first_count);
  }

  template <bool Full>
  UFUNC_DEVICE void evaluate() {
    typename tile_type::template leaves<lanes> inputs[runs];
    clear_if_crowded(inputs);
    for_each_run([&](int run, const auto& offsets) {
      inputs[run].for_each([&](auto& slot, int k) {
        if (UFUNC_SLOT(slot, kind) == slot_kind::memory && is_vector(k) && has<Full>(run, lanes - 1)) {
          return slot.load_all(tile.p.operands[k].data + offsets[k]);
        }
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane) {
          if (has<Full>(run, lane)) slot.load(lane, tile.p.operands[k], offsets[k] + lane * lane_stride(k));
        }
      });
    });
    for_each_value([&](int run, int lane) {
      if (!has<Full>(run, lane)) return;
      values[run][lane] =
          tile.template element<lanes>(inputs[run], lane, tile.first_line + line_of(run, lane),
                                       tile.first_position + position_of(run, lane));
    });
  }

  template <class Visit>
  UFUNC_DEVICE static void for_each_value(const Visit& visit) {
#pragma unroll
    for (int run = 0; run < runs; ++run) {
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) visit(run, lane);
    }
  }
};

}  // namespace ufunc_kernels
