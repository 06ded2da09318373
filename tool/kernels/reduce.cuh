// One pass of a reduction. The tree joins neighbours, then neighbouring pairs, and so on, as the CPU's does;
// so the bits do not depend on the tiles, the layout or the device. Its levels go over what a thread holds, a
// warp's threads, and then a tile's panels.
namespace ufunc_kernels {

template <class Site, bool Whole>
struct reduce_runs : thread_runs<Site, reduce_parameters<Site::parameter_count>, Whole> {
  using base = thread_runs<Site, reduce_parameters<Site::parameter_count>, Whole>;
  using base::base;
  using base::lanes;
  using base::runs;
  using base::tile;
  using base::values;

  UFUNC_DEVICE void load_partials() {
    const partial_results& source = tile.p.source;
    this->for_each_value([&](int run, int lane) {
      const u64 index = (tile.first_line + this->line_of(run, lane)) * source.line_step +
                        (tile.first_position + this->position_of(run, lane)) * source.part_step;
      if (lane < this->count(run))
        values[run][lane].load(in_global_memory(source.data) + index * Site::value_bytes);
    });
  }

  template <bool Full>
  UFUNC_DEVICE void join_lanes() {
#pragma unroll
    for (int step = 1; step < lanes; step *= 2) {
      this->for_each_value([&](int run, int lane) {
        if (lane % (2 * step) != step || !this->template has<Full>(run, lane)) return;
        values[run][lane - step] = this->combine(values[run][lane - step], values[run][lane]);
      });
    }
  }

  // In the first `Runs` runs, for the first `Columns` lanes, each of which is a line.
  template <bool Full, int Runs, int Columns>
  UFUNC_DEVICE void join_threads(int positions_a_thread) {
#pragma unroll(Site::is_dense ? 5 : 1)
    for (u32 step = 1; step < this->threads_along; step *= 2) {
      const bool takes = (this->rank_along & (2 * step - 1)) == 0;
      const int positions_left = tile.positions - int(step) * positions_a_thread;
      this->for_each_value([&](int run, int lane) {
        if (run >= Runs || lane >= Columns) return;
        const auto next = exchanged(values[run][lane], [&](u32 part) {
          return __shfl_down_sync(~0u, part, step * this->warp_lane_distance);
        });
        if (!takes || !this->template has<Full>(run, lane) ||
            (!Whole && this->position_of(Full ? 0 : run, 0) >= positions_left))
          return;
        values[run][lane] = this->combine(values[run][lane], next);
      });
    }
  }

  template <bool Full, int Columns>
  UFUNC_DEVICE void join_runs() {
#pragma unroll
    for (int step = 1; step < runs; step *= 2) {
      this->for_each_value([&](int run, int lane) {
        if (lane >= Columns || run % (2 * step) != step || !this->template has<Full>(run, lane)) return;
        values[run - step][lane] = this->combine(values[run - step][lane], values[run][lane]);
      });
    }
  }

  template <bool Full, int Runs, int Columns>
  UFUNC_DEVICE void store_totals() const {
    this->for_each_value([&](int run, int lane) {
      if (run >= Runs || lane >= Columns || !this->template has<Full>(run, lane)) return;
      values[run][lane].store(tile.cell(this->line_of(run, lane), this->panel));
    });
  }

  template <bool Full>
  UFUNC_DEVICE void reduce() {
    if (!Site::is_linear && tile.p.source.data != nullptr) {
      load_partials();
    } else {
      this->template evaluate<Full>();
    }
    if (!this->along()) {
      join_runs<Full, lanes>();
      join_threads<Full, 1, lanes>(runs);
      if (this->rank_along == 0) store_totals<Full, 1, lanes>();
      return;
    }
    join_lanes<Full>();
    if constexpr (Site::value_bytes > most_spread_bytes && runs > 1) {
      if (this->tiling.runs_are_adjacent) {
        join_runs<Full, 1>();
        join_threads<Full, 1, 1>(runs * int(this->tiling.lanes));
        if (this->rank_along == 0) store_totals<Full, 1, 1>();
        return;
      }
    }
    join_threads<Full, runs, 1>(int(this->tiling.lanes));
    if (this->rank_along != 0) return;
    if (this->tiling.runs_are_lines) return store_totals<Full, runs, 1>();
    join_runs<Full, 1>();
    store_totals<Full, 1, 1>();
  }
};

// Leaves each line's total in its first cell. The block loads nothing meanwhile, so a thread joins several
// levels between two barriers.
template <class Site, class Tile>
UFUNC_DEVICE void join_panels(const Tile& tile) {
  constexpr u32 fan = Site::is_linear ? 8 : 2;
  const u32 line_bits = tile.p.tiling.line_bits;
#pragma unroll 1
  for (u32 step = 1; step < tile.panels(); step *= fan) {
#pragma unroll 1
    for (u32 task = threadIdx.x; (task >> line_bits) * fan * step + step < tile.panels();
         task += block_threads) {
      const u32 line = task & ((1u << line_bits) - 1);
      const u32 panel = (task >> line_bits) * fan * step;
      if (int(line) >= tile.lines) continue;
      accumulator<Site> totals[fan];
#pragma unroll
      for (u32 k = 0; k < fan; ++k) totals[k] = tile.read(line, least(panel + k * step, tile.panels() - 1));
#pragma unroll
      for (u32 apart = 1; apart < fan; apart *= 2) {
#pragma unroll
        for (u32 k = apart; k < fan; k += 2 * apart) {
          if (panel + k * step < tile.panels())
            totals[k - apart] =
                tile.combine(totals[k - apart], totals[k], tile.first_line + line, tile.first_position);
        }
      }
      totals[0].store(tile.cell(line, panel));
    }
    __syncthreads();
  }
}

template <class Site>
UFUNC_DEVICE void run_reduce(const u8* state, const reduce_parameters<Site::parameter_count>& p) {
  const fold_tile<Site, reduce_parameters<Site::parameter_count>> tile(state, p);
  const u32 panels = 1u << (p.tiling.panel_bits + p.tiling.line_bits - p.tiling.panel_line_bits);
  const auto for_each_panel = [&](const auto& visit) {
#pragma unroll 1
    for (u32 panel = threadIdx.x / warp_threads; panel < panels; panel += block_threads / warp_threads)
      visit(panel);
  };
  // In one loop, what each case works out ahead would spill from the registers.
  if (Site::is_linear && tile.is_whole()) {
    for_each_panel([&](u32 panel) { reduce_runs<Site, true>(tile, panel).template reduce<true>(); });
  } else {
    for_each_panel([&](u32 panel) {
      reduce_runs<Site, false> own(tile, panel);
      if (Site::is_linear && own.is_full()) return own.template reduce<true>();
      own.template reduce<false>();
    });
  }
  __syncthreads();
  join_panels<Site>(tile);
#pragma unroll 1
  for (int line = int(threadIdx.x); line < tile.lines; line += block_threads) {
    const accumulator<Site> total = tile.read(line, 0);
    if (p.target.data == nullptr) {
      tile.write_result(total, true, tile.first_line + line, 0);
    } else {
      total.store(p.target.data +
                  ((tile.first_line + line) * p.target.line_step + tile.part * p.target.part_step) *
                      sizeof total);
    }
  }
}

// For a first pass over at most two axes of each kind. Without the other cases it spills no registers.
template <class Site>
struct linear_site : Site {
  static constexpr bool is_linear = true;
};

template <class Site>
UFUNC_DEVICE void run_linear_reduce(const u8* state, const reduce_parameters<Site::parameter_count>& p) {
  run_reduce<linear_site<Site>>(state, p);
}

// For long lines along which memory is dense.
template <class Site>
struct dense_reduce_site : linear_site<Site> {
  static constexpr bool is_dense = true, has_adjacent_runs = true;
};

template <class Site>
UFUNC_DEVICE void run_dense_reduce(const u8* state, const reduce_parameters<Site::parameter_count>& p) {
  run_reduce<dense_reduce_site<Site>>(state, p);
}

}  // namespace ufunc_kernels
