// `compress`, in two launches, between which the host learns the result's size. The first evaluates the mask
// into a bit for each position, and counts the bits of each tile, of each 256 tiles, and so on. The second
// adds up the counts before its tile, and evaluates the marked elements into their places. A site's slots are
// the result, the value leaves and the mask's leaves.
namespace ufunc_kernels {

template <class Site>
struct compressor {
  using parameters = compress_parameters<Site::parameter_count>;
  static constexpr int first_mask = Site::first_index;
  static constexpr int end_mask = Site::operand_count;

  const u8* state;
  const parameters& p;
  u64 tile;
  u32 warp_lane = threadIdx.x % warp_threads;
  u64 warp_first = tile * marks_tile + (threadIdx.x - warp_lane) * 32;

  UFUNC_DEVICE bool succeeded(int status, u64 position) const {
    if (Site::can_stop && status >= first_stop) report_stop(p.space.stops, position, status - first_stop);
    return !Site::can_stop || status == stored;
  }

  // Dense leaves lie on one axis with no gaps, so the compiler knows how far apart a thread's elements are.
  template <bool IsDense, int First, int End, int Lanes>
  UFUNC_DEVICE void load(locals<Site, First, End, Lanes>& leaves, int k, u64 first, u32 further) const {
    i64 offsets[Site::operand_count] = {};
    if (!IsDense) add_offsets<First, End>(p, 0, p.space.rank, first + further, offsets);
    leaves.for_each([&](auto& slot, int leaf) {
      const auto& array = p.operands[leaf];
      const i64 stride = array.stride_bytes[0];
      if constexpr (IsDense && UFUNC_SLOT(slot, kind) == slot_kind::memory) {
        slot.load_dense(k, array.data + first * slot.bytes + further * slot.bytes);
      } else {
        slot.load(k, array, IsDense ? i64(first) * stride + further * stride : offsets[leaf]);
      }
    });
  }

  template <int Lanes>
  UFUNC_DEVICE bool is_kept(locals<Site, first_mask, end_mask, Lanes>& leaves, int k, u64 position) const {
    u8 kept = 0;
    const auto body = [&](auto... arguments) { return Site::mask_body(arguments..., &kept); };
    return succeeded(leaves.pass(body, state, k), position) && kept != 0;
  }

  // These two return the number of bits that this thread has set.
  UFUNC_DEVICE u32 mark_dense_tile() const {
    constexpr int lanes = Site::mark_lanes;
    constexpr int at_once = Site::mark_groups;
    using some_marks = decltype(word<lanes / 8>::bits);
    u32 count = 0;
#pragma unroll 1
    for (int group = 0; group < 32 / lanes; group += at_once) {
      const auto first_of = [&](int k) {
        return tile * marks_tile + ((group + k) * block_threads + threadIdx.x) * lanes;
      };
      locals<Site, first_mask, end_mask, lanes> leaves[at_once];
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        leaves[k].for_each([&](auto& slot, int leaf) {
          const auto& array = p.operands[leaf];
          if constexpr (UFUNC_SLOT(slot, kind) == slot_kind::memory) {
            slot.load_all(array.data + first_of(k) * slot.bytes);
          } else {
#pragma unroll
            for (int at = 0; at < lanes; ++at)
              slot.load(at, array, i64(first_of(k) + at) * array.stride_bytes[0]);
          }
        });
      }
#pragma unroll
      for (int k = 0; k < at_once; ++k) {
        u32 marks = 0;
#pragma unroll
        for (int at = 0; at < lanes; ++at)
          marks |= u32(is_kept<lanes>(leaves[k], at, first_of(k) + at)) << at;
        reinterpret_cast<some_marks*>(p.marks)[first_of(k) / lanes] = some_marks(marks);
        count += __popc(marks);
      }
    }
    return count;
  }

  UFUNC_DEVICE u32 mark_any_tile() const {
    constexpr int each = Site::strided_marks;
    u32 own = 0;
#pragma unroll 1
    for (u32 first = 0; first < 32 && warp_first + first * warp_threads < p.space.length; first += each) {
      const auto further = [&](int k) { return (first + k) * warp_threads + warp_lane; };
      locals<Site, first_mask, end_mask, each> leaves;
#pragma unroll
      for (int k = 0; k < each; ++k) {
        if (warp_first + further(k) < p.space.length) load<false>(leaves, k, warp_first, further(k));
      }
#pragma unroll
      for (int k = 0; k < each; ++k) {
        const u64 position = warp_first + further(k);
        const u32 marks = __ballot_sync(~0u, position < p.space.length && is_kept<each>(leaves, k, position));
        if (warp_lane == first + k) own = marks;
      }
    }
    p.marks[tile * block_threads + threadIdx.x] = own;
    return __popc(own);
  }

  // By a whole warp, each of whose threads has a word of marks. Its elements go to `target` and on.
  template <bool IsDense>
  UFUNC_DEVICE void pick(u32 own_marks, u8* target) const {
    constexpr int each = Site::pick_lanes;
    const u32 wanted_words = __ballot_sync(~0u, own_marks != 0);
    u32 done = 0;
#pragma unroll 1
    for (u32 first = 0; first < 32; first += each) {
      if ((wanted_words >> first & ((1u << each) - 1)) == 0) continue;
      const u64 own_first = warp_first + first * warp_threads + warp_lane;
      locals<Site, 1, first_mask, each> leaves;
      u32 marks[each];
#pragma unroll
      for (int k = 0; k < each; ++k) {
        marks[k] = __shfl_sync(~0u, own_marks, int(first) + k);
        if (marks[k] & 1u << warp_lane) load<IsDense>(leaves, k, own_first, k * warp_threads);
      }
#pragma unroll
      for (int k = 0; k < each; ++k) {
        slot_locals<Site, 0, 1> result;
        const auto body = [](auto... arguments) { return Site::value_body(arguments...); };
        const u32 place = done + __popc(marks[k] & ((1u << warp_lane) - 1));
        if (marks[k] & 1u << warp_lane &&
            succeeded(leaves.pass(body, state, k, result.lane(0)), own_first + k * warp_threads))
          result.store_dense(0, target + u64(place) * result.bytes);
        done += __popc(marks[k]);
      }
    }
  }
};

template <class Site>
UFUNC_DEVICE void run_mark(const u8* state, const compress_parameters<Site::parameter_count>& p) {
  const compressor<Site> work{state, p, blockIdx.x};
  u32 count = 0;
  if (blockIdx.x >= p.dense_tiles) {
    count = work.mark_any_tile();
  } else if constexpr (Site::mark_lanes > 0) {
    count = work.mark_dense_tile();
  }
  count = sum_over_block(count, reinterpret_cast<u32*>(shared_memory())).total;
  if (threadIdx.x == 0) p.counts[0][blockIdx.x] = count;
  if (threadIdx.x > 0 && threadIdx.x <= p.levels && count != 0)
    atomicAdd(p.counts[threadIdx.x] + (u64(blockIdx.x) >> 8 * threadIdx.x), u64(count));
}

// It starts from the last tile, of which the first launch may have left the most in the cache.
template <class Site>
UFUNC_DEVICE void run_pick(const u8* state, const compress_parameters<Site::parameter_count>& p) {
  const compressor<Site> work{state, p, gridDim.x - 1 - blockIdx.x};
  const u32 marks = p.marks[work.tile * block_threads + threadIdx.x];
  u64 before_tile = 0;
#pragma unroll
  for (u32 level = 0; level < most_count_levels; ++level) {
    const u64 own = work.tile >> 8 * level;
    if (threadIdx.x < own % block_threads)
      before_tile += p.counts[level][own - own % block_threads + threadIdx.x];
  }
  // One sum serves for both, since a tile's own count fits in the low bits.
  const auto sums =
      sum_over_block(before_tile << 16 | __popc(marks), reinterpret_cast<u64*>(shared_memory()));
  const u64 place = (sums.total >> 16) + __shfl_sync(~0u, u32(sums.before) & 0xffff, 0);
  u8* const target = p.operands[0].data + place * Site::value_bytes;
  p.has_dense_values ? work.template pick<true>(marks, target) : work.template pick<false>(marks, target);
}

}  // namespace ufunc_kernels
