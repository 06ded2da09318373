// Folds in order. Each line, or each segment of one, is a serial chain, and one thread makes all of its
// steps. That thread loads a short chain's elements itself. For a long one its whole warp loads and evaluates
// them, and hands them over in shared memory.
namespace ufunc_kernels {

template <class Site>
struct chain_folder : segment_folder<Site> {
  using base = typename segment_folder<Site>::base;
  using range = typename segment_folder<Site>::range;
  using base::p;
  using value = accumulator<Site>;
  using offset_list = typename base::offset_list;

  struct running {
    value total;
    bool is_present;
  };

  UFUNC_DEVICE running start_of(u64 line) const {
    running so_far{{}, p.carry_in != nullptr || p.start_at >= 0};
    if (p.carry_in != nullptr) {
      so_far.total.load(p.carry_in + line * sizeof(value));
    } else if (p.start_at >= 0) {
      so_far.total.load(this->state + p.start_at);
    }
    return so_far;
  }

  UFUNC_DEVICE i64 stride_of(int operand) const { return p.operands[operand].stride_bytes[p.space.rank - 1]; }

  UFUNC_DEVICE void locate_line(u64 line, offset_list& offsets) const {
#pragma unroll
    for (i64& offset : offsets) offset = 0;
    add_offsets<0, Site::operand_count>(p, 0, p.space.kept_rank, line, offsets);
  }

  // Loads the leaves at `first`, `first + step` and so on, as far as they are before `end`.
  template <int Count>
  UFUNC_DEVICE void load(typename base::template leaves<Count>& inputs, const offset_list& of_line, u64 first,
                         u32 step, u64 end) const {
    const auto load_each = [&](const auto& offset_of) {
#pragma unroll
      for (int k = 0; k < Count; ++k) {
        if (first + k * step >= end) continue;
        inputs.for_each([&](auto& slot, int leaf) {
          slot.load(k, p.operands[leaf], of_line[leaf] + offset_of(k, leaf));
        });
      }
    };
    if (!Site::is_reduction || p.space.rank == p.space.kept_rank + 1) {
      return load_each(
          [&](int k, int leaf) { return i64(first) * stride_of(leaf) + k * step * stride_of(leaf); });
    }
    // A reduction over several axes is rare, so its divisions are not worth unrolling.
    offset_list offsets[Count] = {};
#pragma unroll 1
    for (int k = 0; k < Count; ++k)
      add_offsets<0, base::leaf_count>(p, p.space.kept_rank, p.space.rank, first + k * step, offsets[k]);
    load_each([&](int k, int leaf) { return offsets[k][leaf]; });
  }

  UFUNC_DEVICE void write_running(const value& total, const offset_list& of_line, u64 line,
                                  u64 position) const {
    constexpr int output = base::leaf_count;
    typename base::template outputs<1> result;
    if (this->finish(total, true, result.lane(0), line, position))
      result.store(0, p.operands[output], of_line[output] + i64(position) * stride_of(output));
  }

  UFUNC_DEVICE void fold_alone(u64 line, range own, running& so_far) const {
    constexpr int each = Site::chain_alone;
    offset_list of_line;
    locate_line(line, of_line);
#pragma unroll 1
    for (u64 first = own.begin; first < own.end; first += each) {
      typename base::template leaves<each> inputs;
      load<each>(inputs, of_line, first, 1, own.end);
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (first + k >= own.end) continue;
        const value next = this->template element<each>(inputs, k, line, first + k);
        so_far = {so_far.is_present ? this->combine(so_far.total, next, line, first + k) : next, true};
        if (Site::is_scan) write_running(so_far.total, of_line, line, first + k);
      }
    }
  }

  // By a whole warp, for the chain of one thread.
  UFUNC_DEVICE void fold_together(u64 line, range chain, bool is_owner, running& so_far) const {
    constexpr int each = Site::chain_together;
    constexpr u32 batch = each * warp_threads;
    const u32 warp_lane = threadIdx.x % warp_threads;
    value* const handed = reinterpret_cast<value*>(shared_memory()) + threadIdx.x / warp_threads * batch;
    offset_list of_line;
    locate_line(line, of_line);
    typename base::template leaves<each> inputs;
    load<each>(inputs, of_line, chain.begin + warp_lane, warp_threads, chain.end);
#pragma unroll 1
    for (u64 first = chain.begin; first < chain.end; first += batch) {
      const u32 count = u32(least<u64>(batch, chain.end - first));
#pragma unroll
      for (int k = 0; k < each; ++k) {
        const u32 at = k * warp_threads + warp_lane;
        if (at < count) handed[at] = this->template element<each>(inputs, k, line, first + at);
      }
      // These are on their way while the owner works.
      load<each>(inputs, of_line, first + batch + warp_lane, warp_threads, chain.end);
      __syncwarp();
      if (is_owner) {
        const u32 known = so_far.is_present ? 0 : 1;
        if (!so_far.is_present) so_far = {handed[0], true};
#pragma unroll(Site::chain_alone)
        for (u32 at = known; at < count; ++at) {
          so_far.total = this->combine(so_far.total, handed[at], line, first + at);
          if (Site::is_scan) handed[at] = so_far.total;
        }
      }
      __syncwarp();
#pragma unroll 1
      for (u32 at = warp_lane; Site::is_scan && at < count; at += warp_threads)
        write_running(handed[at], of_line, line, first + at);
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_ordered_fold(const u8* state, const segments_parameters<Site::parameter_count>& p) {
  using range = typename chain_folder<Site>::range;
  const chain_folder<Site> fold{{{state, p}}};
  const u32 warp_lane = threadIdx.x % warp_threads;
  const u64 task =
      (u64(blockIdx.x) * block_threads + threadIdx.x) / warp_threads * p.tasks_a_warp + warp_lane;
  const bool has_task = warp_lane < p.tasks_a_warp && task < p.task_count;
  if (p.phase == segment_phase::check) return has_task ? fold.check(task) : void();

  const u64 line = task % p.space.lines;
  const u64 segment = p.first_segment + task / p.space.lines;
  range own;
  if (has_task) own = p.offsets != nullptr ? fold.range_of(segment) : range{0, p.space.length};
  if (own.end < own.begin) own = {};
  auto so_far = fold.start_of(line);
  const bool is_long = own.end - own.begin > p.longest_alone;
  if (!is_long) fold.fold_alone(line, own, so_far);
  if constexpr (Site::chain_together > 0) {
#pragma unroll 1
    for (u32 waiting = __ballot_sync(~0u, is_long); waiting != 0; waiting &= waiting - 1) {
      const int owner = __ffs(int(waiting)) - 1;
      const auto from_owner = [&](u64 number) { return __shfl_sync(~0u, number, owner); };
      fold.fold_together(from_owner(line), {from_owner(own.begin), from_owner(own.end)},
                         int(warp_lane) == owner, so_far);
    }
  }
  if (!has_task) return;
  if (p.carry_out != nullptr) so_far.total.store(p.carry_out + line * sizeof so_far.total);
  if (p.carry_out == nullptr && !Site::is_scan)
    fold.write_result(so_far.total, so_far.is_present, line, segment);
}

}  // namespace ufunc_kernels
