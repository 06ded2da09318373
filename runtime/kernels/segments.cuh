// Segmented folds. A thread folds a short segment, and a warp a longer one. The blocks of 1024, 1024^2, ...
// positions that lie wholly inside a segment are folded first, by launches of their own.
namespace ufunc_kernels {

template <class Site>
struct segment_folder : folder<Site, segments_parameters<Site::parameter_count>> {
  using base = folder<Site, segments_parameters<Site::parameter_count>>;
  using base::p;
  using value = accumulator<Site>;
  static constexpr u64 longest_for_a_thread = 32;

  struct range {
    u64 begin = 0;
    u64 end = 0;
  };

  UFUNC_DEVICE i64 stop_of(u64 segment) const {
    if (!p.numpy_rules) return p.offsets[segment + 1];
    if (segment + 1 == p.segment_count) return i64(p.space.length);
    return p.offsets[segment + 1] > p.offsets[segment] ? p.offsets[segment + 1] : p.offsets[segment] + 1;
  }

  UFUNC_DEVICE range range_of(u64 segment) const {
    const u64 start = u64(p.offsets[segment]);
    return {start > p.window_begin ? start : p.window_begin, least(u64(stop_of(segment)), p.window_end)};
  }

  UFUNC_DEVICE void check(u64 segment) const {
    const i64 start = p.offsets[segment];
    const i64 stop = start >= 0 && start <= i64(p.space.length) ? stop_of(segment) : -1;
    const bool may_be_empty = p.may_be_empty && !p.numpy_rules;
    if (start < 0 || stop < start || (stop == start && !may_be_empty) || stop > i64(p.space.length)) {
      report_failure(p.space.failure, 0, bad_index_site);
    }
  }

  // By a whole warp.
  UFUNC_DEVICE void mark_blocks(const range& segment) const {
    for (int level = 1; level <= p.level; ++level) {
      const u32 bits = segment_block_bits * level;
      for (u64 block = ((segment.begin + (1ull << bits) - 1) >> bits) + threadIdx.x % warp_threads;
           block < segment.end >> bits; block += warp_threads) {
        p.wanted[level][block] = 1;
      }
    }
  }

  UFUNC_DEVICE u8* block_at(int level, u64 block, u64 line) const {
    return p.blocks[level] + (block * p.space.lines + line) * sizeof(value);
  }

  // Up to `Count` consecutive elements, or blocks of some level.
  template <int Count>
  UFUNC_DEVICE value fold_few(int level, u64 line, u64 first, int count) const {
    typename base::template leaves<1> inputs[Count];
    value items[Count];
    typename base::offset_list offsets;
    this->template locate<0, base::leaf_count>(line, first, offsets);
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (k < count && level > 0) items[k].load(block_at(level, first + k, line));
      if (k >= count || level > 0) continue;
      inputs[k].for_each([&](auto& slot, int index) {
        slot.load(0, p.operands[index],
                  offsets[index] + k * p.operands[index].stride_bytes[p.space.rank - 1]);
      });
    }
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      if (k < count && level == 0) items[k] = this->template element<1>(inputs[k], 0, line, first + k);
      if (k < count && k > 0) items[0] = this->combine(items[0], items[k], line, 0);
    }
    return items[0];
  }

  // With `by_warp`, all lanes pass the same range, and lane 0 gets the result.
  UFUNC_DEVICE value fold_range(u64 line, range rest, bool by_warp) const {
    constexpr int each = Site::fold_lanes * Site::fold_groups < 8 ? Site::fold_lanes * Site::fold_groups : 8;
    const u32 lane = by_warp ? threadIdx.x % warp_threads : 0;
    value total{};
#pragma unroll 1
    for (bool is_first = true; rest.begin < rest.end; is_first = false) {
      int level = p.level;
      while (level > 0 && (rest.begin % (1ull << segment_block_bits * level) != 0 ||
                           (rest.end - rest.begin) >> segment_block_bits * level == 0))
        --level;
      const u64 first = rest.begin >> segment_block_bits * level;
      const u64 to_next_block = (1 << segment_block_bits) - first % (1 << segment_block_bits);
      const u64 available = least((rest.end >> segment_block_bits * level) - first, to_next_block);
      const int count = int(least<u64>(available, by_warp ? each * warp_threads : each));
      value piece{};
      if (int(lane) * each < count)
        piece = fold_few<each>(level, line, first + lane * each, count - int(lane) * each);
      if (by_warp) piece = this->across_warp(piece, (count + each - 1) / each, line, rest.begin);
      if (lane == 0) total = is_first ? piece : this->combine(total, piece, line, rest.begin);
      rest.begin += u64(count) << segment_block_bits * level;
    }
    return total;
  }

  UFUNC_DEVICE void write(value total, bool is_present, u64 line, u64 index) const {
    if (p.phase == segment_phase::fold_blocks) return total.store(block_at(p.level + 1, index, line));
    if (p.carry_in != nullptr) {
      value before;
      before.load(p.carry_in);
      total = this->combine(before, total, line, 0);
    }
    if (p.carry_out != nullptr) return total.store(p.carry_out);
    this->write_result(total, is_present, line, index);
  }
};

template <class Site>
UFUNC_DEVICE void run_segments(const u8* state, const segments_parameters<Site::parameter_count>& p) {
  using range = typename segment_folder<Site>::range;
  const segment_folder<Site> fold{{state, p}};
  const u32 lane = threadIdx.x % warp_threads;
  const u64 task = (u64(blockIdx.x) * block_threads + threadIdx.x) / warp_threads * p.tasks_a_warp + lane;
  const bool is_per_line = p.phase >= segment_phase::fold_blocks && p.space.lines > 1;
  const u64 line = is_per_line ? task % p.space.lines : 0;
  const u64 index =
      p.first_segment + (is_per_line ? task / p.space.lines : task);  // of a segment, or of a block
  bool has_task = lane < p.tasks_a_warp && task < p.task_count;
  if (p.phase == segment_phase::check) return has_task ? fold.check(index) : void();

  range own;
  if (p.phase == segment_phase::fold_blocks) {
    has_task = has_task && p.wanted[p.level + 1][index] != 0;
    own = {index << segment_block_bits * (p.level + 1), (index + 1) << segment_block_bits * (p.level + 1)};
  } else if (has_task) {
    own = fold.range_of(index);
  }
  const bool is_long = has_task && own.end - own.begin > fold.longest_for_a_thread;
  // First each lane's short segment, then the long ones together, in one loop to keep the code small.
  u32 waiting = __ballot_sync(~0u, is_long);
#pragma unroll 1
  for (bool by_warp = false; !by_warp || waiting != 0; by_warp = true) {
    const int owner = by_warp ? __ffs(int(waiting)) - 1 : int(lane);
    if (by_warp) waiting &= waiting - 1;
    const auto from_owner = [&](u64 number) { return __shfl_sync(~0u, number, owner); };
    const range next{from_owner(own.begin), from_owner(own.end)};
    const u64 next_line = from_owner(line);
    const u64 next_index = from_owner(index);
    if (p.phase == segment_phase::mark_blocks) {
      if (by_warp) fold.mark_blocks(next);
    } else if (by_warp || (has_task && !is_long)) {
      const accumulator<Site> total = fold.fold_range(next_line, next, by_warp);
      if (!by_warp || lane == 0) fold.write(total, next.begin < next.end, next_line, next_index);
    }
  }
}

}  // namespace ufunc_kernels
