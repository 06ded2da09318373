// What the kernels of a sort share. A site's body turns an item's bits into an unsigned key, whose bytes are
// the digits of a radix sort. Items keep their bits, so each pass works out their keys again.
namespace ufunc_kernels {

template <int Bytes>
struct unsigned_of {
  using type = decltype(word<Bytes>::bits);
};
template <>
struct unsigned_of<8> {
  using type = u64;
};
template <>
struct unsigned_of<16> {
  using type = unsigned __int128;
};

// Ranking is bound by integer instructions, and this is one where a shift and a mask would be two.
UFUNC_DEVICE u32 byte_of(u32 bits, u32 index) {
#ifdef __CUDA_ARCH__
  u32 chosen;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(chosen) : "r"(bits), "r"(0x4440 + index));
  return chosen;
#else
  return bits >> 8 * index & 0xff;
#endif
}

template <class Site>
struct sort_keys {
  static constexpr int bytes = Site::form(0).item_bytes;
  using bits = typename unsigned_of<bytes>::type;

  const u8* state;

  UFUNC_DEVICE bits key_of(bits item) const {
    bits key;
    Site::element_body(state, reinterpret_cast<u8*>(&item), reinterpret_cast<u8*>(&key), true);
    return key;
  }
  UFUNC_DEVICE u32 digit_of(bits item, u32 digit) const {
    return bytes <= 4 ? byte_of(u32(key_of(item)), digit) : byte_of(u32(key_of(item) >> 8 * digit), 0);
  }
};

// A thread's digits, four to a register.
template <int Count>
struct packed_digits {
  u32 words[(Count + 3) / 4] = {};

  UFUNC_DEVICE void set(int k, u32 value) { words[k / 4] += value * (1u << 8 * (k % 4)); }
  UFUNC_DEVICE u32 get(int k) const { return byte_of(words[k / 4], k % 4); }
};

// The threads that have this value. The GPU's own instruction takes time for each distinct value, so a vote
// on each bit is faster.
UFUNC_DEVICE u32 warp_lanes_with(u32 value) {
#ifdef __CUDA_ARCH__
  const auto agreeing_in = [value](u32 bit) {
    u32 warp_lanes;
    asm volatile(
        "{ .reg .pred p; and.b32 %0, %1, %2; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, 0xffffffff; "
        "@!p not.b32 %0, %0; }"
        : "=r"(warp_lanes)
        : "r"(value), "r"(bit));
    return warp_lanes;
  };
  u32 warp_lanes = ~0u;
#pragma unroll
  for (u32 bit = 1; bit < digit_values; bit *= 4)
    asm("lop3.b32 %0, %0, %1, %2, 0x80;"
        : "+r"(warp_lanes)
        : "r"(agreeing_in(bit)), "r"(agreeing_in(2 * bit)));
  return warp_lanes;
#else
  return __match_any_sync(~0u, value);
#endif
}

// Finds where a block's items go in a stable sort by one digit. Each warp has a stretch of them, and its
// threads take turns. The steps are `clear`, `count` for each item, `settle`, and `place` for each in the
// same order.
template <u32 Threads>
struct digit_ranks {
  static constexpr u32 warps = Threads / warp_threads;

  u32 counts[warps][digit_values];
  u32 warp_sums[block_threads / warp_threads];

  UFUNC_DEVICE u32* of_warp() { return counts[threadIdx.x / warp_threads]; }

  UFUNC_DEVICE void clear() {
#pragma unroll
    for (u32 at = 0; at < digit_values / 4; at += warp_threads)
      reinterpret_cast<word<16>*>(of_warp())[at + threadIdx.x % warp_threads] = {};
    __syncwarp();
  }

  UFUNC_DEVICE void count(u32 value) { atomicAdd(of_warp() + value, 1u); }

  // By the whole block. Thread v is given the number of items with the value v, by `announce`, and gets
  // the place of the first.
  template <class Announce>
  UFUNC_DEVICE u32 settle(const Announce& announce) {
    const bool has_value = Threads == digit_values || threadIdx.x < digit_values;
    __syncthreads();
    u32 before[warps];
    u32 total = 0;
#pragma unroll
    for (u32 warp = 0; warp < warps; ++warp) {
      before[warp] = total;
      if (has_value) total += counts[warp][threadIdx.x];
    }
    if (has_value) announce(total);
    const u32 start = sum_over_block(total, warp_sums).before;
#pragma unroll
    for (u32 warp = 0; warp < warps; ++warp) {
      if (has_value) counts[warp][threadIdx.x] = start + before[warp];
    }
    __syncthreads();
    return start;
  }

  // By a whole warp.
  UFUNC_DEVICE u32 place(u32 value) {
    const u32 warp_lane_bit = 1u << threadIdx.x % warp_threads;
    const u32 warp_lanes = warp_lanes_with(value);
    const u32 own = of_warp()[value] + __popc(warp_lanes & (warp_lane_bit - 1));
    __syncwarp();
    if ((warp_lanes & ~(2 * warp_lane_bit - 1)) == 0) of_warp()[value] = own + 1;
    __syncwarp();
    return own;
  }
};

}  // namespace ufunc_kernels
