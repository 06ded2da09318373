// A scan in one pass, which reads each element once and writes each result once. Each warp scans its panel of
// the tile in registers, and leaves the panel's total in shared memory. The block scans those totals, and
// publishes the tile's own total in global memory. It then looks back for the fold of all the tiles before
// it, and each thread joins what comes before its panel to its values, and writes them.
//
// The look-back takes the earlier totals in a fixed grouping: up to 31 single tiles, up to 31 groups of 32
// tiles, and so on. The last tile of each group publishes that group's total. For example, tile 100 of a line
// is 3 * 32 + 4, so it waits for the totals of tiles 96 to 99, and for those of the groups 0-31, 32-63 and
// 64-95. It never takes a longer prefix that happens to be ready, so the bits do not depend on timing.
//
// Where many lines lie side by side, the GPU is full without that, and each tile simply hands its lines'
// folds to the next. A block waits only for blocks with lower numbers, which the GPU starts first.
namespace ufunc_kernels {

template <class Site>
struct scan_tile : fold_tile<Site, scan_parameters<Site::parameter_count>> {
  using base = fold_tile<Site, scan_parameters<Site::parameter_count>>;
  using base::base;
  using base::first_line;
  using base::first_position;
  using base::p;
  using base::part;
  using base::read;
  using value = accumulator<Site>;
  using words = accumulator_words<Site>;

  UFUNC_DEVICE value join(const value& left, const value& right, u32 line) const {
    return this->combine(left, right, first_line + line, first_position);
  }

  // Turns each panel's total into the fold of the tile up to its end. The last panel of the last tile has no
  // total.
  UFUNC_DEVICE void scan_panels(u32 line) const {
    const u32 count = this->panels() - (part + 1 == p.tiling.parts ? 1 : 0);
    value so_far = read(line, 0);
#pragma unroll 1
    for (u32 panel = 1; panel < count; ++panel)
      (so_far = join(so_far, read(line, panel), line)).store(this->cell(line, panel));
  }

  UFUNC_DEVICE volatile u64* total_of(int level, u64 group, u32 line) const {
    return p.totals[level] + (group * p.space.lines + first_line + line) * words::count;
  }

  // Each word carries its own flag, so no fence is needed.
  UFUNC_DEVICE static void publish(volatile u64* target, u64 flag, const value& total) {
    words parts;
    total.store(parts.bytes());
#pragma unroll(words::count <= 32 ? 32 : 1)
    for (int k = 0; k < words::count; ++k) target[k] = flag << 32 | parts.words[k];
  }

  UFUNC_DEVICE static value wait_for(const volatile u64* source, u64 flag) {
    words parts;
#pragma unroll(words::count <= 32 ? 32 : 1)
    for (int k = 0; k < words::count; ++k) {
      u64 flagged = source[k];
      for (; flagged >> 32 != flag; flagged = source[k]) __nanosleep(100);
      parts.words[k] = u32(flagged);
    }
    value total;
    total.load(parts.bytes());
    return total;
  }

  // The cells after the panels' hold what comes before the tile.
  UFUNC_DEVICE u32 panel_before() const { return 1u << p.tiling.panel_bits; }
  UFUNC_DEVICE bool has_before() const { return part > 0 || p.carry_in != nullptr; }

  // One thread's work. A line has one total, whose flag says how many tiles it covers.
  UFUNC_DEVICE void hand_on(u32 line) const {
    scan_panels(line);
    if (part > 0) wait_for(total_of(0, 0, line), part).store(this->cell(line, panel_before()));
    if (part + 1 == p.tiling.parts) return;
    const value own = read(line, panel_before() - 1);
    publish(total_of(0, 0, line), part + 1, part > 0 ? join(read(line, panel_before()), own, line) : own);
  }

  // A whole warp's work; only its first thread has the results.
  UFUNC_DEVICE void look_back(u32 line) const {
    const u32 warp_lane = threadIdx.x % warp_threads;
    value own{};
    value before{};
    bool has_any = false;
    bool ends_group = part + 1 < p.tiling.parts;
    if (warp_lane == 0) scan_panels(line);
    if (warp_lane == 0 && ends_group) own = read(line, panel_before() - 1);
#pragma unroll 1
    for (int level = 0;; ++level) {
      const u64 group = u64(part) >> look_back_bits * level;
      if (warp_lane == 0 && ends_group) publish(total_of(level, group, line), 1, own);
      if (group == 0) break;
      const u32 earlier = u32(group) % warp_threads;
      ends_group &= earlier == warp_threads - 1;
      if (earlier == 0) continue;
      value theirs{};
      if (warp_lane < earlier) theirs = wait_for(total_of(level, group - earlier + warp_lane, line), 1);
      theirs = this->across_team(theirs, warp_threads, earlier, first_line + line, first_position);
      if (warp_lane == 0 && ends_group) own = join(theirs, own, line);
      if (warp_lane == 0) before = has_any ? join(theirs, before, line) : theirs;
      has_any = true;
    }
    if (warp_lane != 0) return;
    if (p.carry_in != nullptr) {
      own.load(p.carry_in + (first_line + line) * sizeof(value));
      before = has_any ? join(own, before, line) : own;
    }
    before.store(this->cell(line, panel_before()));
  }

  // False if nothing comes before the panel.
  UFUNC_DEVICE bool find_before(u32 line, u32 panel, value& before) const {
    if (has_before()) before = read(line, panel_before());
    if (panel > 0) before = has_before() ? join(before, read(line, panel - 1), line) : read(line, panel - 1);
    return panel > 0 || has_before();
  }
};

template <class Site, bool Whole = false>
struct scan_runs : thread_runs<Site, scan_parameters<Site::parameter_count>, Whole> {
  using base = thread_runs<Site, scan_parameters<Site::parameter_count>, Whole>;
  using base::base;
  using base::lanes;
  using base::rank_along;
  using base::runs;
  using base::values;
  using value = accumulator<Site>;

  UFUNC_DEVICE value from_behind(const value& own, u32 threads) const {
    return exchanged(own,
                     [&](u32 part) { return __shfl_up_sync(~0u, part, threads * this->warp_lane_distance); });
  }
  UFUNC_DEVICE value from_last(const value& own) const {
    const u32 last =
        threadIdx.x % warp_threads + (this->threads_along - 1 - rank_along) * this->warp_lane_distance;
    return exchanged(own, [&](u32 part) { return __shfl_sync(~0u, part, int(last)); });
  }

  // Scans the last lanes of the runs over the warp's threads, and then over the runs.
  template <bool Full>
  UFUNC_DEVICE void scan_threads_and_runs() {
    constexpr int last = lanes - 1;
    const auto exists = [&](int run) { return this->template has<Full>(run, 0); };
#pragma unroll(Site::is_dense ? 5 : 1)
    for (u32 step = 1; step < this->threads_along; step *= 2) {
#pragma unroll
      for (int run = 0; run < runs; ++run) {
        const value earlier = from_behind(values[run][last], step);
        if (rank_along >= step && exists(run)) values[run][last] = this->combine(earlier, values[run][last]);
      }
    }
    if (this->tiling.runs_are_lines) return;
#pragma unroll
    for (int run = 1; run < runs; ++run) {
      const value earlier = from_last(values[run - 1][last]);
      if (exists(run)) values[run][last] = this->combine(earlier, values[run][last]);
    }
    if (ends_panel() && exists(runs - 1))
      values[runs - 1][last].store(this->tile.cell(this->line, this->panel));
  }

  UFUNC_DEVICE bool ends_panel() const {
    return rank_along + 1 == this->threads_along && this->tiling.panel_bits > 0;
  }

  // Each lane is a line, and a thread's runs are adjacent on it. So only the last run goes between threads.
  template <bool Full>
  UFUNC_DEVICE void scan_across() {
    constexpr int last = runs - 1;
    const auto exists = [&](int run, int lane) { return this->template has<Full>(run, lane); };
    this->for_each_value([&](int run, int lane) {
      if (run > 0 && exists(run, lane))
        values[run][lane] = this->combine(values[run - 1][lane], values[run][lane]);
    });
#pragma unroll 1
    for (u32 step = 1; step < this->threads_along; step *= 2) {
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        const value earlier = from_behind(values[last][lane], step);
        if (rank_along >= step && exists(last, lane))
          values[last][lane] = this->combine(earlier, values[last][lane]);
      }
    }
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      if (ends_panel() && exists(last, lane))
        values[last][lane].store(this->tile.cell(this->line + lane, this->panel));
      if (last == 0 || this->threads_along == 1) continue;
      const value earlier = from_behind(values[last][lane], 1);
#pragma unroll
      for (int run = 0; run < last; ++run) {
        if (rank_along > 0 && exists(run, lane))
          values[run][lane] = this->combine(earlier, values[run][lane]);
      }
    }
  }

  // A run's last lane holds its total, even if it has fewer.
  template <bool Full>
  UFUNC_DEVICE void scan_along() {
    this->for_each_value([&](int run, int lane) {
      if (lane == 0) return;
      values[run][lane] = this->template has<Full>(run, lane)
                              ? this->combine(values[run][lane - 1], values[run][lane])
                              : values[run][lane - 1];
    });
    scan_threads_and_runs<Full>();
#pragma unroll
    for (int run = 0; run < runs && lanes > 1; ++run) {
      const value behind = from_behind(values[run][lanes - 1], 1);
      const value earlier_run = from_last(values[run == 0 ? 0 : run - 1][lanes - 1]);
      if (rank_along == 0 && (run == 0 || this->tiling.runs_are_lines)) continue;
#pragma unroll
      for (int lane = 0; lane < lanes - 1; ++lane) {
        if (this->template has<Full>(run, lane))
          values[run][lane] = this->combine(rank_along == 0 ? earlier_run : behind, values[run][lane]);
      }
    }
  }

  template <bool Full>
  UFUNC_DEVICE void scan_panel() {
    this->template evaluate<Full>();
    this->along() ? scan_along<Full>() : scan_across<Full>();
  }

  // The warp's runs follow one another from the first thread's `target`. Each store then fills whole sectors.
  template <class Results>
  UFUNC_DEVICE void store_through_warp(u8* target, Results& results) const {
    const u32 thread = threadIdx.x % warp_threads;
    u8* const room = shared_memory() + this->tile.p.exchange_at + (threadIdx.x - thread) * vector_bytes;
    move<vector_bytes, vector_bytes>(room + thread * vector_bytes, results.values);
    __syncwarp();
#pragma unroll
    for (u32 item = thread, lane = 0; lane < lanes; ++lane, item += warp_threads) {
      move<Results::bytes, Results::alignment>(
          in_global_memory(target - thread * vector_bytes + item * Results::bytes),
          room + item * Results::bytes);
    }
    __syncwarp();
  }

  template <bool Full>
  UFUNC_DEVICE void write_results(const scan_tile<Site>& tile) {
    constexpr int output = Site::operand_count - 1;
    value before[lanes] = {};
    bool has_before = false;
#pragma unroll
    for (int lane = 0; lane < lanes; ++lane) {
      if (!this->is_column(lane)) before[lane] = before[0];
      if (this->is_column(lane) && this->template has<Full>(0, lane))
        has_before = tile.find_before(this->line_of(0, lane), this->panel, before[lane]);
    }
    this->for_each_run([&](int run, const auto& offsets) {
      slot_locals<Site, output, lanes> results{};
      u32 skipped = (1u << lanes) - 1;
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        if (!this->template has<Full>(run, lane)) continue;
        const value result = has_before ? this->combine(before[lane], values[run][lane]) : values[run][lane];
        const u64 position = tile.first_position + this->position_of(run, lane);
        if (!Full && tile.p.carry_out != nullptr && position + 1 == tile.p.space.length)
          result.store(tile.p.carry_out + (tile.first_line + this->line_of(run, lane)) * sizeof(value));
        if (tile.finish(result, true, results.lane(lane), tile.first_line + this->line_of(run, lane),
                        position))
          skipped &= ~(1u << lane);
      }
      if constexpr (Full && !Whole && Site::is_dense && lanes > 1 &&
                    lanes * Site::form(output).local_bytes == vector_bytes) {
        if (tile.p.exchange_at != 0 && (!Site::can_stop || __all_sync(~0u, skipped == 0)))
          return store_through_warp(tile.p.operands[output].data + offsets[output], results);
      }
      if (this->is_vector(output) && skipped == 0)
        return results.store_all(tile.p.operands[output].data + offsets[output]);
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        if ((skipped >> lane & 1) == 0)
          results.store(lane, tile.p.operands[output], offsets[output] + lane * this->lane_stride(output));
      }
    });
  }
};

// A tile has one panel for each warp, which stays in registers until it is written. A dense kernel has
// several copies of this, so its warps may come to a barrier from different places, which `__syncthreads`
// forbids.
template <bool Whole = false, class Site>
UFUNC_DEVICE void scan_own_panel(const scan_tile<Site>& tile, bool is_full) {
  scan_runs<Site, Whole> own(tile, threadIdx.x / warp_threads);
  is_full ? own.template scan_panel<Site::is_linear>() : own.template scan_panel<false>();
  if (tile.p.tiling.panel_bits > 0 || tile.has_before()) {
    __barrier_sync(0);
    if (tile.p.is_chained) {
#pragma unroll 1
      for (int line = int(threadIdx.x); line < tile.lines; line += block_threads) tile.hand_on(line);
    } else {
#pragma unroll 1
      for (int line = int(threadIdx.x / warp_threads); line < tile.lines;
           line += block_threads / warp_threads)
        tile.look_back(line);
    }
    __barrier_sync(0);
  }
  is_full ? own.template write_results<Site::is_linear>(tile) : own.template write_results<false>(tile);
}

template <class Site>
UFUNC_DEVICE void run_scan(const u8* state, const scan_parameters<Site::parameter_count>& p) {
  const scan_tile<Site> tile(state, p);
  const bool has_carry_out = p.carry_out != nullptr && tile.part + 1 == p.tiling.parts;
  // The whole block takes this way or none of it does, which lets the compiler leave out its tests for
  // threads that have diverged.
  if constexpr (Site::is_dense) {
    if (tile.is_whole() && !has_carry_out) return scan_own_panel<true>(tile, true);
  }
  const bool is_full =
      Site::is_linear && scan_runs<Site>(tile, threadIdx.x / warp_threads).is_full() && !has_carry_out;
  if constexpr (Site::is_dense) {
    is_full ? scan_own_panel(tile, true) : scan_own_panel(tile, false);
  } else {
    scan_own_panel(tile, is_full);
  }
}

// For long lines along which memory is dense. A tile waits for its neighbours, so it brings twice the runs
// with it.
template <class Site>
struct dense_site : Site {
  static constexpr bool is_linear = true, is_dense = true;
  static constexpr int fold_groups = 2 * Site::fold_groups;
};

template <class Site>
UFUNC_DEVICE void run_dense_scan(const u8* state, const scan_parameters<Site::parameter_count>& p) {
  run_scan<dense_site<Site>>(state, p);
}

// Likewise where memory is dense across the lines.
template <class Site>
struct across_site : Site {
  static constexpr bool is_linear = true, is_across = true, has_adjacent_runs = true;
  static constexpr int fold_groups = 2 * Site::fold_groups;
};

template <class Site>
UFUNC_DEVICE void run_across_scan(const u8* state, const scan_parameters<Site::parameter_count>& p) {
  run_scan<across_site<Site>>(state, p);
}

}  // namespace ufunc_kernels
