// A scan in one pass. A tile needs the fold of the tiles before it, and gets that from their totals in a fixed
// grouping: up to 31 single tiles, up to 31 groups of 32, and so on. So the bits do not depend on timing.
// A block waits only for blocks with lower numbers, which the GPU starts first.
namespace ufunc_kernels {

template <class Site>
struct scan_tile : fold_tile<Site, scan_parameters<Site::parameter_count>> {
  using base = fold_tile<Site, scan_parameters<Site::parameter_count>>;
  using base::base;
  using base::cell_of;
  using base::first_line;
  using base::first_position;
  using base::p;
  using base::part;
  using base::positions;
  using base::read;
  using value = accumulator<Site>;
  using words = accumulator_words<Site>;
  static constexpr u32 radix_bits = Site::radix_bits;
  static constexpr u32 radix = 1 << radix_bits;

  UFUNC_DEVICE value join(const value& left, const value& right, u32 line, u32 position) const {
    return this->combine(left, right, first_line + line, first_position + position);
  }

  // The last cell of each unit of 2^unit_bits positions holds the unit's total. Scans those within each span.
  UFUNC_DEVICE void sweep_up(u32 unit_bits) const {
    this->for_each_span(unit_bits + radix_bits, [&](u32 line, u32 first) {
      const u32 count = (positions - first) >> unit_bits;
      const u32 first_cell = cell_of(line, first) + cell_of(0, 1) * ((1u << unit_bits) - 1);
      const u32 cell_step = cell_of(0, 1) << unit_bits;
      value values[radix];
#pragma unroll
      for (u32 k = 0; k < radix; ++k) {
        if (k < count) values[k] = read(first_cell + k * cell_step);
      }
#pragma unroll
      for (u32 k = 1; k < radix; ++k) {
        if (k >= count) break;
        values[k] = join(values[k - 1], values[k], line, first);
        values[k].store(this->cell(first_cell + k * cell_step));
      }
    });
    __syncthreads();
  }

  // Gives the last cell of each unit all that comes before its span. A span's own last cell has it already.
  UFUNC_DEVICE void sweep_down(u32 unit_bits) const {
    this->for_each_span(unit_bits, [&](u32 line, u32 first) {
      const u32 last = first + (1u << unit_bits) - 1;
      const u32 span = first >> (unit_bits + radix_bits) << (unit_bits + radix_bits);
      if (span == 0 || last >= positions || (last >> unit_bits) % radix == radix - 1) return;
      join(read(cell_of(line, span - 1)), read(cell_of(line, last)), line, last).store(this->cell(cell_of(line, last)));
    });
    __syncthreads();
  }

  // The fold of the tile's line up to this position. The lowest sweep down is left to this.
  UFUNC_DEVICE value through(u32 line, u32 position) const {
    const value own = read(cell_of(line, position));
    const u32 span = position & ~(radix - 1);
    return span == 0 || position % radix == radix - 1 ? own : join(read(cell_of(line, span - 1)), own, line, position);
  }

  UFUNC_DEVICE volatile u64* total_of(int level, u64 group, u32 line) const {
    return p.totals[level] + (group * p.space.lines + first_line + line) * words::count;
  }

  // Each word carries its own flag, so no fence is needed.
  UFUNC_DEVICE void publish(int level, u32 line, const value& total) const {
    words parts;
    total.store(parts.bytes());
    volatile u64* target = total_of(level, part >> look_back_bits * level, line);
#pragma unroll(words::count <= 32 ? 32 : 1)
    for (int k = 0; k < words::count; ++k) target[k] = 1ull << 32 | parts.words[k];
  }

  UFUNC_DEVICE value wait_for(int level, u64 group, u32 line) const {
    words parts;
    const volatile u64* source = total_of(level, group, line);
#pragma unroll(words::count <= 32 ? 32 : 1)
    for (int k = 0; k < words::count; ++k) {
      u64 flagged = source[k];
      for (; flagged >> 32 == 0; flagged = source[k]) __nanosleep(100);
      parts.words[k] = u32(flagged);
    }
    value total;
    total.load(parts.bytes());
    return total;
  }

  UFUNC_DEVICE u32 cell_before(u32 line) const { return (1u << (p.tiling.line_bits + p.tiling.position_bits)) + line; }
  UFUNC_DEVICE bool has_before() const { return part > 0 || p.carry_in != nullptr; }

  // A whole warp's work; only lane 0 has the results.
  UFUNC_DEVICE void look_back(u32 line) const {
    const u32 lane = threadIdx.x % warp_threads;
    value own{};
    value before{};
    bool has_any = false;
    bool ends_group = part + 1 < p.tiling.parts;
    if (lane == 0 && ends_group) own = read(cell_of(line, positions - 1));
#pragma unroll 1
    for (int level = 0;; ++level) {
      if (lane == 0 && ends_group) publish(level, line, own);
      const u64 group = u64(part) >> look_back_bits * level;
      if (group == 0) break;
      const u32 earlier = u32(group) % warp_threads;
      ends_group &= earlier == warp_threads - 1;
      if (earlier == 0) continue;
      value theirs{};
      if (lane < earlier) theirs = wait_for(level, group - earlier + lane, line);
      theirs = this->across_warp(theirs, earlier, first_line + line, first_position);
      if (lane == 0 && ends_group) own = join(theirs, own, line, 0);
      if (lane == 0) before = has_any ? join(theirs, before, line, 0) : theirs;
      has_any = true;
    }
    if (lane != 0) return;
    if (p.carry_in != nullptr) {
      own.load(p.carry_in);
      before = has_any ? join(own, before, line, 0) : own;
    }
    before.store(this->cell(cell_before(line)));
  }

  UFUNC_DEVICE value result_at(u32 line, u32 position) const {
    const value in_tile = through(line, position);
    return has_before() ? join(read(cell_before(line)), in_tile, line, position) : in_tile;
  }

  UFUNC_DEVICE void write_results() const {
    constexpr int lanes = base::lanes;
    constexpr int output = base::leaf_count;
#pragma unroll 1
    for (u32 index = threadIdx.x * p.tiling.lanes; index < this->used_cells(); index += block_threads * p.tiling.lanes) {
      const auto at = this->run_at(index);
      typename base::template outputs<lanes> results;
      u32 skipped = 0;
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        const u64 line = this->line_of(at, lane);
        const u64 position = this->position_of(at, lane);
        const bool is_done = lane < at.count && this->finish(result_at(u32(line - first_line), u32(position - first_position)), true, results.lane(lane), line, position);
        if (!is_done) skipped |= 1u << lane;
      }
      typename base::offset_list offsets;
      this->template locate<output, output + 1>(this->line_of(at, 0), this->position_of(at, 0), offsets);
      if (this->is_vector(at, output) && skipped == 0) {
        results.store_all(p.operands[output].data + offsets[output]);
        continue;
      }
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        if ((skipped >> lane & 1) == 0) results.store(lane, p.operands[output], offsets[output] + lane * this->lane_stride(output));
      }
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_scan(const u8* state, const scan_parameters<Site::parameter_count>& p) {
  const scan_tile<Site> tile(state, p);
  tile.fill();
  __syncthreads();
  u32 unit_bits = 0;
#pragma unroll 1
  for (; 2u << unit_bits <= tile.positions; unit_bits += Site::radix_bits) tile.sweep_up(unit_bits);
  if (p.tiling.parts > 1 || p.carry_in != nullptr) {
#pragma unroll 1
    for (u32 line = threadIdx.x / warp_threads; line < tile.lines; line += block_threads / warp_threads) tile.look_back(line);
    __syncthreads();
  }
#pragma unroll 1
  while (unit_bits > Site::radix_bits) tile.sweep_down(unit_bits -= Site::radix_bits);
  tile.write_results();
  if (p.carry_out != nullptr && tile.part + 1 == p.tiling.parts && threadIdx.x == 0) tile.result_at(0, tile.positions - 1).store(p.carry_out);
}

}  // namespace ufunc_kernels
