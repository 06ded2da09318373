// Sorts long lines by Adinets and Merrill's method, "Onesweep: a faster least significant digit radix sort
// for GPUs" (2022). One launch counts every digit's values in each line. Then a launch for each digit moves
// the items, tile by tile: a tile sorts itself in shared memory, and learns where its items go by looking
// back at the counts of the tiles before it. A digit that is the same throughout each line gets no pass.
namespace ufunc_kernels {

template <class Site>
UFUNC_DEVICE void run_count_digits(const u8* state, const long_sort_space& p) {
  using bits = typename sort_keys<Site>::bits;
  constexpr u32 digits = sizeof(bits);
  constexpr u32 each = digits <= 4 ? 16 : 64 / digits;
  const sort_keys<Site> keys{state};
  auto& counts = *reinterpret_cast<u32(*)[digits][digit_values]>(shared_memory());
  for (auto& of_digit : counts) of_digit[threadIdx.x] = 0;
  __syncthreads();
  const u64 line = blockIdx.x / p.line_parts;
  const u64 begin = u64(blockIdx.x % p.line_parts) * p.part_items;
  const u32 count = u32(least<u64>(p.part_items, p.length - begin));
  const bits* const of_line = reinterpret_cast<const bits*>(p.source) + line * p.length;
  const auto add = [&](bits item) {
#pragma unroll
    for (u32 digit = 0; digit < digits; ++digit) atomicAdd(&counts[digit][keys.digit_of(item, digit)], 1u);
  };
  u32 at = threadIdx.x;
#pragma unroll 1
  for (; at + (each - 1) * block_threads < count; at += each * block_threads) {
    bits items[each];
#pragma unroll
    for (u32 k = 0; k < each; ++k) items[k] = (of_line + begin + at)[k * block_threads];
#pragma unroll
    for (u32 k = 0; k < each; ++k) add(items[k]);
  }
#pragma unroll 1
  for (; at < count; at += block_threads) add(of_line[begin + at]);
  __syncthreads();
#pragma unroll 1
  for (u32 digit = 0; digit < digits; ++digit) {
    const u32 own = counts[digit][threadIdx.x];
    if (own != 0) atomicAdd(p.counts + (line * digits + digit) * digit_values + threadIdx.x, u64(own));
    if (own != count && threadIdx.x == keys.digit_of(*of_line, digit))
      atomicOr(p.varying_digits, 1u << digit);
  }
}

// What a tile tells later ones of one value. The top byte rises from pass to pass, so the words are cleared
// only once.
struct tile_report {
  static constexpr int tag_shift = 56;

  volatile u64* own;
  u32 digit;

  UFUNC_DEVICE u64 count_tag() const { return u64(2 * digit + 1) << tag_shift; }
  UFUNC_DEVICE u64 end_tag() const { return u64(2 * digit + 2) << tag_shift; }
  UFUNC_DEVICE void tell_count(u32 count) const { *own = count_tag() | count; }
  UFUNC_DEVICE void tell_end(u64 end) const { *own = end_tag() | end; }

  // Where the tile's items of this value start in the line. It has `earlier` tiles before it, and asks
  // several at once, since the nearest have seldom finished.
  template <u32 AtOnce>
  UFUNC_DEVICE u64 look_back(u32 earlier) const {
    u64 start = 0;
#pragma unroll 1
    for (u32 back = 1;; back += AtOnce) {
      const auto told_by = [&](u32 k) -> u64 {
        return *(own - u64(least(back + k, earlier)) * digit_values);
      };
      u64 told[AtOnce];
#pragma unroll
      for (u32 k = 0; k < AtOnce; ++k) told[k] = told_by(k);
#pragma unroll
      for (u32 k = 0; k < AtOnce; ++k) {
        while (told[k] < count_tag()) told[k] = told_by(k);
        start += told[k] & ((1ull << tag_shift) - 1);
        if (told[k] >= end_tag()) return start;
      }
    }
  }
};

template <class Site>
struct tile_sorter {
  using bits = typename sort_keys<Site>::bits;
  static constexpr u32 threads = Site::tile_threads;
  static constexpr u32 each = Site::tile_items;
  static constexpr u32 size = threads * each;

  struct shared_room {
    digit_ranks<threads> ranks;
    u64 shifts[digit_values];  // from an item's place in the sorted tile to its place in the array
    u64 warp_sums[block_threads / warp_threads];
    u32 ticket;
    union {
      alignas(16) bits items[size];
      u32 positions[Site::gives_positions ? size : 1];
    };
  };
  static_assert(sizeof(shared_room) == Site::tile_bytes);

  sort_keys<Site> keys;
  const long_sort_space& p;
  bool is_first_pass;
  u32 later_passes;
  u32 ticket;
  u64 line = ticket / p.line_tiles;
  u32 tile = ticket % p.line_tiles;
  u64 first = line * p.length + u64(tile) * size;
  u32 count = u32(least<u64>(size, p.length - u64(tile) * size));
  u32 own_first = threadIdx.x / warp_threads * warp_threads * each + threadIdx.x % warp_threads;

  UFUNC_DEVICE static shared_room& room() { return *reinterpret_cast<shared_room*>(shared_memory()); }

  // The buffers take turns, so that the last pass writes the first.
  UFUNC_DEVICE u32 target() const { return later_passes % 2; }

  template <bool IsUsual>
  UFUNC_DEVICE u32 position_words() const {
    return IsUsual ? 1 : p.position_words;
  }

  template <bool IsUsual>
  UFUNC_DEVICE void load_positions(u32 (&positions)[each], u32 word) const {
    const u32 words = position_words<IsUsual>();
    const u32* const from = p.positions[1 - target()] + (first + own_first) * words + word;
    if (is_first_pass) {
#pragma unroll
      for (u32 k = 0; k < each; ++k)
        positions[k] = u32((u64(tile) * size + own_first + k * warp_threads) >> 32 * word);
      return;
    }
#pragma unroll
    for (u32 k = 0; k < each; ++k)
      positions[k] = IsUsual || own_first + k * warp_threads < count ? from[k * warp_threads * words] : 0;
  }

  // `step` is the distance from one position to the next.
  template <bool IsUsual, class Word>
  UFUNC_DEVICE void store_positions(const packed_digits<each>& sorted_digits, Word* to, u32 step) const {
    to += threadIdx.x * step;
#pragma unroll
    for (u32 k = 0; k < each; ++k) {
      const u32 at = k * threads + threadIdx.x;
      if (IsUsual || at < count)
        (to + room().shifts[sorted_digits.get(k)] * step)[k * threads * step] = room().positions[at];
    }
  }

  // A usual tile is full, and its positions have one word. The items that fill up a line's last tile have the
  // highest digit, and so stay at its end.
  template <bool IsUsual>
  UFUNC_DEVICE void run() const {
    const bits* const from =
        reinterpret_cast<const bits*>(is_first_pass ? p.source : p.items[1 - target()]) + first + own_first;
    const bool warp_has_items = IsUsual || __any_sync(~0u, own_first < count);
    const bool has_value = threads == digit_values || threadIdx.x < digit_values;
    bits items[each];
    packed_digits<each> digits;
#pragma unroll
    for (u32 k = 0; k < each; ++k)
      items[k] = IsUsual || own_first + k * warp_threads < count ? from[k * warp_threads] : bits{};
    if (warp_has_items) {
#pragma unroll
      for (u32 k = 0; k < each; ++k) {
        const u32 value =
            IsUsual || own_first + k * warp_threads < count ? keys.digit_of(items[k], p.digit) : 0xff;
        digits.set(k, value);
        room().ranks.count(value);
      }
    }

    const tile_report report{p.reports + u64(ticket) * digit_values + threadIdx.x, p.digit};
    u64 start = 0;
    if (tile == 0) {
      const u64* const counts = p.counts + (line * sizeof(bits) + p.digit) * digit_values;
      start = sum_over_block(has_value ? counts[threadIdx.x] : 0, room().warp_sums).before;
    }
    u32 value_count = 0;
    const u32 start_in_tile = room().ranks.settle([&](u32 counted) {
      value_count = counted;
      tile == 0 ? report.tell_end(start + counted) : report.tell_count(counted);
    });

    u32 places[each];
    if (warp_has_items) {
#pragma unroll
      for (u32 k = 0; k < each; ++k) room().items[places[k] = room().ranks.place(digits.get(k))] = items[k];
    }
    u32 positions[each];
    if constexpr (Site::gives_positions) load_positions<IsUsual>(positions, 0);
    if (has_value) {
      if (tile != 0) report.tell_end((start = report.look_back<Site::tiles_at_once>(tile)) + value_count);
      room().shifts[threadIdx.x] = line * p.length + start - start_in_tile;
    }
    __syncthreads();

    const bool stores_items = !Site::gives_positions || later_passes > 0 || p.keeps_items;
    bits* const to = reinterpret_cast<bits*>(p.items[target()]) + threadIdx.x;
    digits = {};
#pragma unroll
    for (u32 k = 0; k < each; ++k) {
      const u32 at = k * threads + threadIdx.x;
      const bits item = room().items[at];
      const u32 value = keys.digit_of(item, p.digit);
      digits.set(k, value);
      if (stores_items && (IsUsual || at < count)) (to + room().shifts[value])[k * threads] = item;
    }
    if constexpr (Site::gives_positions) {
#pragma unroll 1
      for (u32 word = 0;; load_positions<IsUsual>(positions, word)) {
        __syncthreads();
#pragma unroll
        for (u32 k = 0; k < each; ++k) {
          if (warp_has_items) room().positions[places[k]] = positions[k];
        }
        __syncthreads();
        const u32 words = position_words<IsUsual>();
        if (later_passes == 0 && p.result_words > words) {
          store_positions<IsUsual>(digits, reinterpret_cast<u64*>(p.positions[0]), 1);
        } else {
          store_positions<IsUsual>(digits, p.positions[target()] + word, words);
        }
        if (++word == words) break;
      }
    }
  }
};

// Tiles are taken by ticket, so that a tile only ever waits for those that have started.
template <class Site>
UFUNC_DEVICE void run_move_by_digit(const u8* state, const long_sort_space& p) {
  auto& room = tile_sorter<Site>::room();
  const u32 varying = *p.varying_digits != 0 ? *p.varying_digits : 1;
  if (threadIdx.x == 0) room.ticket = atomicAdd(p.tickets + p.digit, 1u);
  room.ranks.clear();
  if ((varying >> p.digit & 1) == 0) return;
  __syncthreads();
  const tile_sorter<Site> tile{
      {state}, p, (varying & ((1u << p.digit) - 1)) == 0, u32(__popc(varying >> p.digit >> 1)), room.ticket};
  tile.count == tile.size&& p.position_words == 1 ? tile.template run<true>() : tile.template run<false>();
}

}  // namespace ufunc_kernels
