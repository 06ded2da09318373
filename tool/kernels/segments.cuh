// Segmented folds. A thread folds a short segment, a team of 8 a longer one, and a warp the longest. The
// bundles of 1024, 1024^2, ... positions that lie wholly inside a segment are folded first, by launches of
// their own.
namespace ufunc_kernels {

template <class Site>
struct segment_folder : folder<Site, segments_parameters<Site::parameter_count>> {
  using base = folder<Site, segments_parameters<Site::parameter_count>>;
  using base::p;
  using value = accumulator<Site>;
  using offset_list = typename base::offset_list;
  static constexpr int each =
      Site::fold_lanes * Site::fold_groups < 8 ? Site::fold_lanes * Site::fold_groups : 8;
  static constexpr u32 small_team = 8;

  struct range {
    u64 begin = 0;
    u64 end = 0;
  };
  struct stretch {
    int level;
    u64 first;
    int count;
  };

  UFUNC_DEVICE i64 stop_of(u64 segment) const {
    return segment_stop(p.offsets, segment, p.segment_count, i64(p.space.length), p.numpy_rules);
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
      report_stop(p.space.stops, 0, bad_index_code);
    }
  }

  // By a whole warp, for each thread's segment.
  UFUNC_DEVICE void mark_bundles(const range& own) const {
    for (u32 waiting = __ballot_sync(~0u, (own.end - own.begin) >> segment_bundle_bits != 0); waiting != 0;
         waiting &= waiting - 1) {
      const u64 begin = __shfl_sync(~0u, own.begin, __ffs(int(waiting)) - 1);
      const u64 end = __shfl_sync(~0u, own.end, __ffs(int(waiting)) - 1);
      for (int level = 1; level <= p.level; ++level) {
        const u32 bits = segment_bundle_bits * level;
        for (u64 bundle = ((begin + (1ull << bits) - 1) >> bits) + threadIdx.x % warp_threads;
             bundle < end >> bits; bundle += warp_threads)
          p.wanted[level][bundle] = 1;
      }
    }
  }

  UFUNC_DEVICE u8* bundle_at(int level, u64 bundle, u64 line) const {
    return p.bundles[level] + (bundle * p.space.lines + line) * sizeof(value);
  }

  // Up to `each` consecutive elements, or bundles of some level. `offsets` are those of the line.
  UFUNC_DEVICE value fold_few(int level, u64 line, const offset_list& offsets, u64 first, int count) const {
    value items[each];
    if (level > 0) {
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (k < count) items[k].load(bundle_at(level, first + k, line));
      }
    } else {
      typename base::template leaves<each> inputs;
      inputs.for_each([&](auto& slot, int index) {
        const i64 stride = p.operands[index].stride_bytes[p.space.rank - 1];
        i64 offset = offsets[index] + i64(first) * stride;
#pragma unroll
        for (int k = 0; k < each; ++k, offset += stride) {
          if (k < count) slot.load(k, p.operands[index], offset);
        }
      });
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (k < count) items[k] = this->template element<each>(inputs, k, line, first + k);
      }
    }
#pragma unroll
    for (int k = 1; k < each; ++k) {
      if (k < count) items[0] = this->combine(items[0], items[k], line, 0);
    }
    return items[0];
  }

  // The next items of a range, of the highest level that fits, up to the next bundle of the level above.
  UFUNC_DEVICE stretch next_stretch(const range& rest, int most) const {
    constexpr u64 bundle = 1 << segment_bundle_bits;
    const u64 length = rest.end - rest.begin;
    if (length < bundle) return {0, rest.begin, least(int(length), most)};
    int level = p.level;
    while (level > 0 && (rest.begin % (1ull << segment_bundle_bits * level) != 0 ||
                         length >> segment_bundle_bits * level == 0))
      --level;
    const u64 first = rest.begin >> segment_bundle_bits * level;
    return {level, first,
            least(int(least(length >> segment_bundle_bits * level, bundle - first % bundle)), most)};
  }

  // By a whole warp, in teams of `width` threads. A team passes one range, and its first thread gets the
  // result.
  UFUNC_DEVICE value fold_range(u64 line, range rest, u32 width) const {
    const int rank = int(threadIdx.x & (width - 1));
    offset_list offsets;
    this->template locate<0, base::leaf_count>(line, 0, offsets);
    value total{};
#pragma unroll 1
    for (bool is_first = true; !__all_sync(~0u, rest.begin >= rest.end); is_first = false) {
      const stretch next = next_stretch(rest, each * int(width));
      value piece{};
      if (rank * each < next.count)
        piece = fold_few(next.level, line, offsets, next.first + rank * each, next.count - rank * each);
      piece = this->across_team(piece, width, (next.count + each - 1) / each, line, rest.begin);
      if (rank == 0 && next.count > 0)
        total = is_first ? piece : this->combine(total, piece, line, rest.begin);
      rest.begin += u64(next.count) << segment_bundle_bits * next.level;
    }
    return total;
  }

  // By a whole warp: each thread gets the fold of its own range. The widths share a loop, to keep the code
  // small.
  UFUNC_DEVICE value fold_each(u64 line, const range& own) const {
    const u32 warp_lane = threadIdx.x % warp_threads;
    const u64 length = own.end - own.begin;
    const u32 own_width = length <= 32 ? 1 : (length <= 512 ? small_team : warp_threads);
    value total{};
#pragma unroll 1
    for (u32 width = 1; width <= warp_threads;
         width = width == 1 ? small_team : width * (warp_threads / small_team)) {
      bool is_waiting = own_width == width && length > 0;
#pragma unroll 1
      for (u32 waiting; (waiting = __ballot_sync(~0u, is_waiting)) != 0;) {
        // The teams take the first threads that wait, in order; a team of one takes its own.
        const u32 own_team = width == 1 ? warp_lane : u32(__popc(waiting & ((1u << warp_lane) - 1)));
        for (u32 first = width; width > 1 && first <= warp_lane; first += width) waiting &= waiting - 1;
        const int owner = width == 1 ? int(warp_lane) : __ffs(int(waiting)) - 1;
        const auto from_owner = [&](u64 number) { return __shfl_sync(~0u, number, owner & 31); };
        range next{from_owner(own.begin), from_owner(own.end)};
        if (width == 1 ? !is_waiting : waiting == 0) next = {};
        const value folded = exchanged(fold_range(from_owner(line), next, width), [&](u32 part) {
          return __shfl_sync(~0u, part, int(own_team * width % warp_threads));
        });
        if (!is_waiting || own_team * width >= warp_threads) continue;
        total = folded;
        is_waiting = false;
      }
    }
    return total;
  }

  UFUNC_DEVICE void write(value total, bool is_present, u64 line, u64 index) const {
    if (p.phase == segment_phase::fold_bundles) return total.store(bundle_at(p.level + 1, index, line));
    if (p.carry_in != nullptr) {
      value before;
      before.load(p.carry_in + line * sizeof(value));
      total = this->combine(before, total, line, 0);
    }
    if (p.carry_out != nullptr) return total.store(p.carry_out + line * sizeof(value));
    this->write_result(total, is_present, line, index);
  }
};

template <class Site>
UFUNC_DEVICE void run_segments(const u8* state, const segments_parameters<Site::parameter_count>& p) {
  using range = typename segment_folder<Site>::range;
  const segment_folder<Site> fold{{state, p}};
  const u32 warp_lane = threadIdx.x % warp_threads;
  const u64 task =
      (u64(blockIdx.x) * block_threads + threadIdx.x) / warp_threads * p.tasks_a_warp + warp_lane;
  const bool is_per_line = p.phase >= segment_phase::fold_bundles && p.space.lines > 1;
  const u64 line = is_per_line ? task % p.space.lines : 0;
  // Of a segment, or of a bundle.
  const u64 index = p.first_segment + (is_per_line ? task / p.space.lines : task);
  bool has_task = warp_lane < p.tasks_a_warp && task < p.task_count;
  if (p.phase == segment_phase::check) return has_task ? fold.check(index) : void();

  range own;
  if (p.phase == segment_phase::fold_bundles) {
    has_task = has_task && p.wanted[p.level + 1][index] != 0;
    own = {index << segment_bundle_bits * (p.level + 1), (index + 1) << segment_bundle_bits * (p.level + 1)};
  } else if (has_task) {
    own = fold.range_of(index);
  }
  if (!has_task || own.end < own.begin) own = {};
  if (p.phase == segment_phase::mark_bundles) return fold.mark_bundles(own);
  const accumulator<Site> total = fold.fold_each(line, own);
  if (has_task) fold.write(total, own.begin < own.end, line, index);
}

}  // namespace ufunc_kernels
