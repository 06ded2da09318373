// What the kernels of all folds share. A site's slots are the leaves and then the output.
namespace ufunc_kernels {

template <class Site>
struct alignas(Site::value_alignment) accumulator {
  u8 bytes[Site::value_bytes];

  UFUNC_DEVICE void load(const u8* from) { move<Site::value_bytes, Site::value_alignment>(bytes, from); }
  UFUNC_DEVICE void store(u8* to) const { move<Site::value_bytes, Site::value_alignment>(to, bytes); }
};

// The same, as 32-bit words for shuffles and look-back.
template <class Site>
struct accumulator_words {
  static constexpr int count = (Site::value_bytes + 3) / 4;
  alignas(Site::value_alignment > 4 ? Site::value_alignment : 4) u32 words[count] = {};

  UFUNC_DEVICE u8* bytes() { return reinterpret_cast<u8*>(words); }
};

template <class Site, class Exchange>
UFUNC_DEVICE accumulator<Site> exchanged(accumulator<Site> value, const Exchange& exchange) {
  accumulator_words<Site> parts;
  value.store(parts.bytes());
#pragma unroll(accumulator_words<Site>::count <= 32 ? 32 : 1)
  for (u32& part : parts.words) part = exchange(part);
  value.load(parts.bytes());
  return value;
}

// Adds each operand's offset for an index over the axes in [first_axis, end_axis).
template <int First, int End, class Parameters, int Operands>
UFUNC_DEVICE void add_offsets(const Parameters& p, int first_axis, int end_axis, u64 index, i64 (&offsets)[Operands]) {
  const auto add = [&](int axis, u64 coordinate) {
#pragma unroll
    for (int k = First; k < End; ++k) offsets[k] += i64(coordinate) * p.operands[k].stride_bytes[axis];
  };
#pragma unroll 1
  for (int axis = end_axis - 1; axis > first_axis; --axis) {
    const u64 outer = quotient(index, p.space.axes[axis]);
    add(axis, index - outer * p.space.axes[axis].extent);
    index = outer;
  }
  add(first_axis, index);  // 0 if there is no such axis
}

// A fold's bodies. After a failure they go on with some value, since the result will be thrown away.
template <class Site, class Parameters>
struct folder {
  static constexpr int leaf_count = Site::operand_count - 1;
  using value = accumulator<Site>;
  using offset_list = i64[Site::operand_count];
  template <int Lanes>
  using leaves = locals<Site, 0, leaf_count, Lanes>;
  template <int Lanes>
  using outputs = slot_locals<Site, leaf_count, Lanes>;

  const u8* state;
  const Parameters& p;

  UFUNC_DEVICE bool succeeded(int status, u64 line, u64 position) const {
    if (!Site::can_fail || status < first_failure) return true;
    report_failure(p.space.failure, line * p.space.length + position, status - first_failure);
    return false;
  }

  template <int First, int End>
  UFUNC_DEVICE void locate(u64 line, u64 position, offset_list& offsets) const {
#pragma unroll
    for (int k = First; k < End; ++k) offsets[k] = 0;
    add_offsets<First, End>(p, 0, p.space.kept_rank, line, offsets);
    add_offsets<First, End>(p, p.space.kept_rank, p.space.rank, position, offsets);
  }

  template <int Lanes>
  UFUNC_DEVICE value element(leaves<Lanes>& inputs, int lane, u64 line, u64 position) const {
    value result{};
    const auto body = [&](auto... arguments) { return Site::body0(arguments..., result.bytes); };
    succeeded(inputs.pass(body, state, lane), line, position);
    return result;
  }

  UFUNC_DEVICE value combine(value left, value right, u64 line, u64 position) const {
    value result;
    return succeeded(Site::body1(state, left.bytes, right.bytes, result.bytes), line, position) ? result : left;
  }

  UFUNC_DEVICE bool finish(value folded, bool is_present, u8* output, u64 line, u64 position) const {
    u8 present = is_present;
    return succeeded(Site::body2(state, folded.bytes, &present, output), line, position);
  }

  UFUNC_DEVICE void write_result(const value& folded, bool is_present, u64 line, u64 position) const {
    offset_list offsets;
    locate<leaf_count, leaf_count + 1>(line, position, offsets);
    outputs<1> result;
    if (finish(folded, is_present, result.lane(0), line, 0)) result.store(0, p.operands[leaf_count], offsets[leaf_count]);
  }

  // Lane 0 gets the fold of the first `count` lanes' values.
  UFUNC_DEVICE value across_warp(value own, u32 count, u64 line, u64 position) const {
    const u32 lane = threadIdx.x % warp_threads;
#pragma unroll 1
    for (u32 step = 1; step < count; step *= 2) {
      const value next = exchanged(own, [&](u32 part) { return __shfl_down_sync(~0u, part, step); });
      if (lane % (2 * step) == 0 && lane + step < count) own = combine(own, next, line, position);
    }
    return own;
  }
};

// A block's tile of accumulators in shared memory, in the order of the operands' memory. So loads coalesce for
// any layout, and the fold still goes by position.
template <class Site, class Parameters>
struct fold_tile : folder<Site, Parameters> {
  using base = folder<Site, Parameters>;
  using base::leaf_count;
  using base::p;
  using typename base::value;
  static constexpr int lanes = Site::fold_lanes;

  u32 part;
  u64 first_line;
  u64 first_position;
  u32 lines;
  u32 positions;

  UFUNC_DEVICE fold_tile(const u8* image, const Parameters& parameters) : base{image, parameters} {
    const fold_tiling& tiling = p.tiling;
    // Neighbouring blocks take neighbouring memory.
    const u32 inner_tiles = tiling.positions_are_inner ? tiling.parts : tiling.line_tiles;
    const u32 outer_tile = blockIdx.x / inner_tiles;
    const u32 inner_tile = blockIdx.x - outer_tile * inner_tiles;
    part = tiling.positions_are_inner ? inner_tile : outer_tile;
    first_line = u64(tiling.positions_are_inner ? outer_tile : inner_tile) << tiling.line_bits;
    first_position = u64(part) << tiling.position_bits;
    lines = u32(least(p.space.lines - first_line, 1ull << tiling.line_bits));
    positions = u32(least(p.space.length - first_position, 1ull << tiling.position_bits));
  }

  UFUNC_DEVICE u32 inner_bits() const { return p.tiling.positions_are_inner ? p.tiling.position_bits : p.tiling.line_bits; }
  UFUNC_DEVICE u32 used_cells() const { return (p.tiling.positions_are_inner ? lines : positions) << inner_bits(); }
  UFUNC_DEVICE u32 cell_of(u32 line, u32 position) const {
    return p.tiling.positions_are_inner ? line << p.tiling.position_bits | position : position << p.tiling.line_bits | line;
  }
  // A gap after every 32 keeps strided accesses out of one bank.
  UFUNC_DEVICE static u8* cell(u32 index) { return shared_memory() + (index + index / 32) * Site::value_bytes; }
  UFUNC_DEVICE static value read(u32 index) {
    value found;
    found.load(cell(index));
    return found;
  }

  // Neighbours on the inner side; `count` of them exist.
  struct run {
    u32 line;
    u32 position;
    int count;
  };

  UFUNC_DEVICE run run_at(u32 index) const {
    const u32 outer = index >> inner_bits();
    const u32 inner = index - (outer << inner_bits());
    const bool along = p.tiling.positions_are_inner;
    const int count = index < used_cells() ? least(int(p.tiling.lanes), int(along ? positions : lines) - int(inner)) : 0;
    return {along ? outer : inner, along ? inner : outer, count};
  }
  UFUNC_DEVICE u64 line_of(const run& at, int lane) const { return first_line + at.line + (p.tiling.positions_are_inner ? 0 : lane); }
  UFUNC_DEVICE u64 position_of(const run& at, int lane) const { return first_position + at.position + (p.tiling.positions_are_inner ? lane : 0); }
  UFUNC_DEVICE i64 lane_stride(int k) const {
    return p.operands[k].stride_bytes[(p.tiling.positions_are_inner ? p.space.rank : p.space.kept_rank) - 1];
  }
  UFUNC_DEVICE bool is_vector(const run& at, int k) const { return lanes > 1 && at.count == lanes && (p.tiling.vector_operands >> k & 1) != 0; }

  UFUNC_DEVICE void load_run(const run& at, typename base::template leaves<lanes>& inputs) const {
    typename base::offset_list offsets;
    this->template locate<0, leaf_count>(line_of(at, 0), position_of(at, 0), offsets);
    inputs.for_each([&](auto& slot, int k) {
      if (UFUNC_SLOT(slot, kind) == slot_kind::memory && is_vector(at, k)) return slot.load_all(p.operands[k].data + offsets[k]);
#pragma unroll
      for (int lane = 0; lane < lanes; ++lane) {
        if (lane < at.count) slot.load(lane, p.operands[k], offsets[k] + lane * lane_stride(k));
      }
    });
  }

  UFUNC_DEVICE void fill() const {
    constexpr int groups = Site::fold_groups;
    const u32 step = block_threads * p.tiling.lanes;
#pragma unroll 1
    for (u32 first = threadIdx.x * p.tiling.lanes; first < used_cells(); first += groups * step) {
      typename base::template leaves<lanes> inputs[groups];
#pragma unroll
      for (int group = 0; group < groups; ++group) load_run(run_at(first + group * step), inputs[group]);
#pragma unroll
      for (int group = 0; group < groups; ++group) {
        const run at = run_at(first + group * step);
        u8* const cells = cell(first + group * step);
#pragma unroll
        for (int lane = 0; lane < lanes; ++lane) {
          if (lane >= at.count) continue;
          this->template element<lanes>(inputs[group], lane, line_of(at, lane), position_of(at, lane)).store(cells + lane * Site::value_bytes);
        }
      }
    }
  }

  // Calls `visit(line, first position)` for each span of 2^span_bits positions, sharing them among the threads.
  template <class Visit>
  UFUNC_DEVICE void for_each_span(u32 span_bits, const Visit& visit) const {
    const u32 spare_bits = p.tiling.position_bits > span_bits ? p.tiling.position_bits - span_bits : 0;
    const bool along = p.tiling.positions_are_inner;
    const u32 low_bits = along ? spare_bits : p.tiling.line_bits;
#pragma unroll 1
    for (u32 task = threadIdx.x; task < 1u << (spare_bits + p.tiling.line_bits); task += block_threads) {
      const u32 high = task >> low_bits;
      const u32 low = task - (high << low_bits);
      const u32 line = along ? high : low;
      const u32 position = (along ? low : high) << span_bits;
      if (line < lines && position < positions) visit(line, position);
    }
  }
};

}  // namespace ufunc_kernels
