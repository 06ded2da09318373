// Sorts lines that fit in a block's shared memory, in one launch.
namespace ufunc_kernels {

// A block's lines, which lie end to end.
template <class Site>
struct block_lines {
  using bits = typename sort_keys<Site>::bits;

  const short_sort_space& p;
  u64 first = u64(blockIdx.x) * p.block_items;
  u32 count = u32(least<u64>(p.block_items, p.items - first));

  UFUNC_DEVICE const bits* source() const { return reinterpret_cast<const bits*>(p.source) + first; }
  UFUNC_DEVICE u32 line_of(u32 at) const { return quotient(at, p.length); }
  UFUNC_DEVICE u32 line_start(u32 at) const { return line_of(at) * p.length.extent; }

  // The item from `origin` belongs at `at`.
  UFUNC_DEVICE void write(u32 at, u32 origin) const {
    if (!Site::gives_positions || p.sorted != nullptr)
      reinterpret_cast<bits*>(p.sorted)[first + at] = source()[origin];
    if constexpr (Site::gives_positions) {
      const u32 position = origin - line_start(origin);
      if (p.result_words == 2) reinterpret_cast<u64*>(p.positions)[first + at] = position;
      if (p.result_words == 1) p.positions[first + at] = position;
    }
  }
};

// In a very short line an item's place is the number of those that come before it.
template <class Site>
UFUNC_DEVICE void run_sort_by_counting(const u8* state, const short_sort_space& p) {
  using bits = typename sort_keys<Site>::bits;
  constexpr u32 each = counted_block_items / block_threads;
  const block_lines<Site> lines{p};
  bits* const keys = reinterpret_cast<bits*>(shared_memory());
#pragma unroll
  for (u32 k = 0; k < each; ++k) {
    const u32 at = least(k * block_threads + threadIdx.x, lines.count - 1);
    keys[k * block_threads + threadIdx.x] = sort_keys<Site>{state}.key_of(lines.source()[at]);
  }
  __syncthreads();
#pragma unroll 1
  for (u32 at = threadIdx.x; at < lines.count; at += block_threads) {
    const u32 start = lines.line_start(at);
    const bits own = keys[at];
    u32 place = start;
#pragma unroll 4
    for (u32 other = start; other < start + p.length.extent; ++other) {
      if constexpr (sizeof(bits) <= 4) {
        place += (u64(keys[other]) << 32 | other) < (u64(own) << 32 | at);
      } else {
        place += (keys[other] < own) | (keys[other] == own & other < at);
      }
    }
    lines.write(place, at);
  }
}

// Only the items' numbers move. Each pass looks their digits up in a table, which holds two digits at a time.
struct block_sort_room {
  digit_ranks<block_threads> ranks;
  unsigned short order[most_block_items];
  unsigned short digits[most_block_items];
};
static_assert(sizeof(block_sort_room) == block_sort_bytes);

// `each` is the number of items of a thread, and `half` says which of the table's digits to sort by.
UFUNC_DEVICE void sort_block_by_digit(block_sort_room& room, u32 each, u32 half) {
  constexpr u32 most = most_block_items / block_threads;
  const u32 first = threadIdx.x / warp_threads * warp_threads * each + threadIdx.x % warp_threads;
  u32 entries[most];
  room.ranks.clear();
#pragma unroll
  for (u32 k = 0; k < most; ++k) {
    if (k >= each) break;
    const u32 origin = room.order[first + k * warp_threads];
    const u32 value = reinterpret_cast<const u8*>(room.digits)[2 * origin + half];
    room.ranks.count(value);
    entries[k] = value << 16 | origin;
  }
  room.ranks.settle([](u32) {});
#pragma unroll
  for (u32 k = 0; k < most; ++k) {
    if (k >= each) break;
    room.order[room.ranks.place(entries[k] >> 16)] = static_cast<unsigned short>(entries[k]);
  }
  __syncthreads();
}

// A block sorts all of its lines as one, and then by a last digit that is the line's number. The items that
// fill up its threads have the highest digits, and so stay at the end.
template <class Site>
UFUNC_DEVICE void run_sort_in_block(const u8* state, const short_sort_space& p) {
  const sort_keys<Site> keys{state};
  const block_lines<Site> lines{p};
  block_sort_room& room = *reinterpret_cast<block_sort_room*>(shared_memory());
  const u32 each = (lines.count + block_threads - 1) / block_threads;
  for (u32 at = threadIdx.x; at < each * block_threads; at += block_threads) {
    room.order[at] = static_cast<unsigned short>(at);
    room.digits[at] = 0xffff;
  }
  constexpr u32 key_pairs = (keys.bytes + 1) / 2;
#pragma unroll 1
  for (u32 pair = 0; pair < key_pairs + (lines.count > p.length.extent ? 1 : 0); ++pair) {
    const auto digits_at = [&](u32 at) {
      return static_cast<unsigned short>(keys.key_of(lines.source()[at]) >> 16 * pair);
    };
    u32 differing = 1;
    if (pair < key_pairs) {
      const u32 of_first = digits_at(0);
      differing = 0;
#pragma unroll 8
      for (u32 at = threadIdx.x; at < lines.count; at += block_threads)
        differing |= (room.digits[at] = digits_at(at)) ^ of_first;
    } else {
      for (u32 at = threadIdx.x; at < lines.count; at += block_threads)
        room.digits[at] = static_cast<unsigned short>(lines.line_of(at));
    }
#pragma unroll 1
    for (u32 half = 0; half < 2; ++half) {
      if (__syncthreads_or(differing >> 8 * half & 0xff)) sort_block_by_digit(room, each, half);
    }
  }
#pragma unroll 4
  for (u32 at = threadIdx.x; at < lines.count; at += block_threads) lines.write(at, room.order[at]);
}

}  // namespace ufunc_kernels
