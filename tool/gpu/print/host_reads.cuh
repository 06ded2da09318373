// How printed functions find the host's memory. This text follows prelude.cuh.
namespace ufunc_prelude {

using ufunc_kernels::links;
using ufunc_kernels::mapping;

// The driver keeps the addresses of local memory out of the host's use, so the two cannot be confused.
// It is assembly because CUDA 13.0 folds __isLocal to false for some pointers that are local.
UFUNC_INLINE bool is_local(pointer address) {
#ifdef __CUDA_ARCH__
  u32 answer;
  asm("{ .reg .pred p; isspacep.local p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(answer) : "l"(address));
  return answer != 0;
#else
  return __isLocal(address);
#endif
}

UFUNC_INLINE pointer as_global(pointer address) { return ufunc_kernels::in_global_memory(address); }

UFUNC_INLINE void fence() { __threadfence(); }

UFUNC_INLINE bool has_any_stopped(pointer to) {
  const volatile ufunc_kernels::stop_board* const board = reinterpret_cast<const links*>(to)->board;
  u64 any = 0;
#pragma unroll
  for (int group = 0; group < int(ufunc_kernels::stop_group_count); ++group) any |= board->first[group];
  return any != 0;
}

UFUNC_INLINE bool holds(const mapping& range, u64 address) { return address - range.host < range.bytes; }

// The last mapping that starts no later than the address, if there is one.
UFUNC_INLINE mapping search(const links& to, u64 address) {
  if (to.snapshot_count == 0) return {};
  const auto* first = reinterpret_cast<const mapping*>(as_global(pointer(to.snapshot)));
#pragma unroll 1
  for (u32 count = to.snapshot_count; count > 1; count -= count / 2) {
    if (first[count / 2].host <= address) first += count / 2;
  }
  return *first;
}

// Searches and walks are limited by the integer unit. A GPU that is made for science has an idle unit that
// compares 64 bits in one instruction, and doubles that are not negative are in the order of their bits.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000 || !defined(__CUDA_ARCH__)
UFUNC_INLINE bool is_between(pointer address, u64 begin, u64 end) {
  return (bit_cast<double>(address) >= bit_cast<double>(begin)) &
         (bit_cast<double>(address) < bit_cast<double>(end));
}
// The second must be the address of something.
UFUNC_INLINE bool is_same_address(pointer address, pointer known) {
  return bit_cast<double>(address) == bit_cast<double>(known);
}
// It may pass over the index's top bit, so that must be lost when the index is scaled.
UFUNC_INLINE bool is_index_below(u64 index, u64 limit) {
  return fabs(bit_cast<double>(index)) < bit_cast<double>(limit);
}
#else
UFUNC_INLINE bool is_between(pointer address, u64 begin, u64 end) {
  return (u64(address) >= begin) & (u64(address) < end);
}
UFUNC_INLINE bool is_same_address(pointer address, pointer known) { return address == known; }
UFUNC_INLINE bool is_index_below(u64 index, u64 limit) { return index < limit; }
#endif

// Returns how many of the bytes it has found and copied.
static __device__ __noinline__ u64 copy_looked_up(pointer to_runtime, pointer to, pointer from, u64 bytes,
                                                  bool is_own) {
  if (is_own) return move_bytes<u8>(to, from, bytes), bytes;
  for (u64 done = 0; done < bytes;) {
    const u64 address = u64(from) + done;
    const mapping range = search(*reinterpret_cast<const links*>(to_runtime), address);
    if (!holds(range, address)) return done;
    const u64 count = ufunc_kernels::least(bytes - done, range.bytes - (address - range.host));
    if ((address | u64(to + done)) % 4 == 0) {
      copy_bytes<u32>(to + done, pointer(address + range.shift), count);
    } else {
      copy_bytes<u8>(to + done, pointer(address + range.shift), count);
    }
    done += count;
  }
  return bytes;
}

// Many threads write one bin, and any one of their addresses will do.
static __device__ __noinline__ void note_address_on(ufunc_kernels::stop_board* board, u64 address,
                                                    bool is_miss) {
  if (board == nullptr) return;
  constexpr u64 beyond_all = 1ull << 62;
  const u32 hash = u32((address >> 14) * 0x9e3779b97f4a7c15ull >> 40);
  volatile u64* const bin =
      is_miss ? board->misses + hash % board->miss_bins : board->strays + hash % board->stray_bins;
  if (*bin == 0) *bin = ~ufunc_kernels::least(address, beyond_all);
}

UFUNC_INLINE void note_address(pointer to, pointer address, bool is_miss) {
  note_address_on(reinterpret_cast<const links*>(to)->board, u64(address), is_miss);
}

// The address's mapping. If there is none, the address is noted and the mapping is empty. A misaligned load
// would be fatal, so it is treated as a miss. Out of line, it leaves the loops around it short.
static __device__ __noinline__ mapping find_mapping(const links* to, u64 address, u32 alignment,
                                                    bool is_miss) {
  const mapping range = is_miss && to->searches == 0 ? mapping{} : search(*to, address);
  if (holds(range, address) && address % alignment == 0) return range;
  note_address_on(to->board, address, is_miss);
  return {};
}

// Leaves the begin, the end and the shift of the address's mapping in `found`, and returns whether it has
// one.
UFUNC_INLINE bool look_up(bool is_general, pointer to, pointer found, pointer address, u32 alignment,
                          bool is_miss) {
  if (is_miss && !is_general) return false;
  const mapping range = find_mapping(reinterpret_cast<const links*>(to), u64(address), alignment, is_miss);
  store<u64>(found, range.host);
  store<u64>(found + 8, range.host + range.bytes);
  store<u64>(found + 16, range.shift);
  return range.bytes != 0;
}

// The item's address on the GPU, or null. Its caller's loop then needs no address of the host's.
static __device__ __noinline__ pointer find_item(pointer to, pointer start, u64 index, u32 scale,
                                                 u32 alignment) {
  const u64 address = u64(start) + index * scale;
  const mapping range = find_mapping(reinterpret_cast<const links*>(to), address, alignment, true);
  return range.bytes != 0 ? pointer(address + range.shift) : nullptr;
}

UFUNC_INLINE pointer look_up_item(bool is_general, pointer to, pointer start, u64 index, u32 scale,
                                  u32 alignment) {
  return is_general ? find_item(to, start, index, scale, alignment) : nullptr;
}

}  // namespace ufunc_prelude
