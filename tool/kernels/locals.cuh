// A thread's locals, and how they move to and from memory. `Site` is what kernel_source.cpp prints.
namespace ufunc_kernels {

#define UFUNC_DEVICE __device__ __forceinline__

// The tests' emulator defines this, to fail an access to memory that a GPU would not have.
#ifndef UFUNC_CHECK_ACCESS
#define UFUNC_CHECK_ACCESS(address, bytes)
#endif

enum class slot_kind { memory, coordinate, span };

struct slot_form {
  slot_kind kind;
  bool is_loaded;
  bool is_stored;
  int local_bytes;
  int item_bytes;
  int alignment;
  int core_rank;
  int core_shape[most_core_axes];
};

template <int Value>
struct constant {
  static constexpr int value = Value;
};

// Calls `step(constant<k>{})` for each k in [First, End).
template <int First, int End, class Step>
UFUNC_DEVICE void for_each_index(const Step& step) {
  if constexpr (First < End) {
    step(constant<First>{});
    for_each_index<First + 1, End>(step);
  }
}

template <int Bytes>
struct word;
template <>
struct word<1> {
  u8 bits;
};
template <>
struct word<2> {
  unsigned short bits;
};
template <>
struct word<4> {
  u32 bits;
};
template <>
struct alignas(8) word<8> {
  u32 low, high;
};
template <>
struct alignas(16) word<16> {
  u32 x, y, z, w;
};

// The widest access that suits something of this size at this alignment.
constexpr int access_bytes(int bytes, int alignment) {
  return (bytes | alignment | vector_bytes) & -(bytes | alignment | vector_bytes);
}

template <int Bytes, int Alignment>
UFUNC_DEVICE void move(u8* to, const u8* from) {
  constexpr int step = access_bytes(Bytes, Alignment);
#pragma unroll(Bytes / step <= 64 ? 64 : 1)
  for (int at = 0; at < Bytes; at += step) {
    *reinterpret_cast<word<step>*>(to + at) = *reinterpret_cast<const word<step>*>(from + at);
  }
}

// As `move`, from global memory; the second-level cache also fetches the 256 bytes around each word.
template <int Bytes, int Alignment>
UFUNC_DEVICE void move_with_surroundings(u8* to, const u8* from) {
#if __CUDA_ARCH__ >= 800
  if constexpr (Bytes == 4 && Alignment >= 4) {
    asm volatile("ld.global.L2::256B.b32 %0, [%1];" : "=r"(*reinterpret_cast<u32*>(to)) : "l"(from));
    return;
  } else if constexpr (Bytes == 8 && Alignment >= 8) {
    asm volatile("ld.global.L2::256B.b64 %0, [%1];" : "=l"(*reinterpret_cast<u64*>(to)) : "l"(from));
    return;
  }
#endif
  move<Bytes, Alignment>(to, from);
}

// These two move aligned vectors, and tell the caches that those bytes are the first to give up.
template <int Bytes>
UFUNC_DEVICE void load_once(u8* to, const u8* from) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int k = 0; k < Bytes / vector_bytes; ++k)
    reinterpret_cast<uint4*>(to)[k] = __ldcs(reinterpret_cast<const uint4*>(from) + k);
#else
  move<Bytes, vector_bytes>(to, from);
#endif
}

template <int Bytes>
UFUNC_DEVICE void store_once(u8* to, const u8* from) {
#ifdef __CUDA_ARCH__
#pragma unroll
  for (int k = 0; k < Bytes / vector_bytes; ++k)
    __stcs(reinterpret_cast<uint4*>(to) + k, reinterpret_cast<const uint4*>(from)[k]);
#else
  move<Bytes, vector_bytes>(to, from);
#endif
}

UFUNC_DEVICE u8* in_global_memory(u8* address) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(address));
#endif
  return address;
}

#ifdef __CUDA_ARCH__
UFUNC_DEVICE u8* shared_memory() {
  extern __shared__ __align__(256) u8 dynamic_bytes[];
  return dynamic_bytes;
}
#endif

UFUNC_DEVICE u32 quotient(u32 n, const divider<u32>& by) { return (__umulhi(n, by.magic) + n) >> by.shift; }
UFUNC_DEVICE u64 quotient(u64 n, const divider<u64>& by) { return (__umul64hi(n, by.magic) + n) >> by.shift; }

template <class T>
UFUNC_DEVICE T least(T a, T b) {
  return a < b ? a : b;
}

// Millions of elements may stop at once, so each looks before it writes.
__device__ __noinline__ void report_stop(const stop_report& report, u64 element, u32 code) {
  element += report.first_element;
  const u32 group = code % (1 << stop_group_bits);
  if (report.board != nullptr) {
    if (report.marks[0] != nullptr)
      atomicOr(report.marks[group > printed ? 1 : 0] + element / 32, 1u << element % 32);
    if (group == needs_cpu && *static_cast<volatile u64*>(&report.board->listed) < report.list_room) {
      const u64 place = atomicAdd(&report.board->listed, u64(1));
      if (place < report.list_room) report.list[place] = element;
    }
    u64* const first = report.board->first + group;
    const u64 inverted = ~(element << stop_code_bits | code);
    if (*static_cast<volatile u64*>(first) >= inverted || atomicMax(first, inverted) != 0) return;
  }
  *static_cast<volatile u64*>(report.notice) = report.tag << stop_code_bits | code;
}

__device__ __noinline__ bool has_any_stopped(const stop_report& report) {
  if (report.board == nullptr) return *static_cast<volatile u64*>(report.notice) != 0;
  u64 any = 0;
  for (volatile u64& first : report.board->first) any |= first;
  return any != 0;
}

UFUNC_DEVICE bool is_wanted(const stop_report& report, u64 element) {
  element += report.first_element;
  return (report.only[element / 32] >> element % 32 & 1) != 0;
}

template <int Bytes, bool InMemory>
struct state_packet {
  alignas(16) u8 bytes[Bytes];
  UFUNC_DEVICE const u8* data() const { return bytes; }
};

template <int Bytes>
struct state_packet<Bytes, true> {
  const u8* bytes;
  UFUNC_DEVICE const u8* data() const { return bytes; }
};

// One slot's locals for `Lanes` elements. Every index into them must be a constant after unrolling, or they
// leave the registers.
template <class Site, int Slot, int Lanes>
struct slot_locals {
  static constexpr int bytes = Site::form(Slot).local_bytes;
  static constexpr int item_bytes = Site::form(Slot).item_bytes;
  static constexpr int alignment = Site::form(Slot).alignment;
  static constexpr slot_kind kind = Site::form(Slot).kind;
  static constexpr bool is_loaded = Site::form(Slot).is_loaded;
  static constexpr bool is_stored = Site::form(Slot).is_stored;
  static constexpr int vector_alignment = access_bytes(Lanes * bytes, vector_bytes);

  // In shared memory a local is padded, so that it moves in few accesses.
  static constexpr int staged_bytes = bytes > 8 ? (bytes + vector_bytes - 1) / vector_bytes* vector_bytes
                                                : (bytes > 4 ? 8 : (bytes > 2 ? 4 : bytes));

  alignas(alignment > vector_bytes ? alignment
                                   : vector_bytes) u8 values[Lanes == 1 ? staged_bytes : Lanes * bytes];

  UFUNC_DEVICE u8* lane(int index) { return values + index * bytes; }
  template <bool Once = false>
  UFUNC_DEVICE void load_all(u8* from) {
    if constexpr (Once && vector_alignment == vector_bytes) return load_once<Lanes * bytes>(values, from);
    move<Lanes * bytes, vector_alignment>(values, in_global_memory(from));
  }
  template <bool Once = false>
  UFUNC_DEVICE void store_all(u8* to) {
    if constexpr (Once && vector_alignment == vector_bytes) return store_once<Lanes * bytes>(to, values);
    move<Lanes * bytes, vector_alignment>(in_global_memory(to), values);
  }
  UFUNC_DEVICE void load_dense(int index, u8* from) {
    move<bytes, alignment>(lane(index), in_global_memory(from));
  }
  UFUNC_DEVICE void store_dense(int index, u8* to) {
    move<bytes, alignment>(in_global_memory(to), lane(index));
  }

  // For lanes that are computed in vain. As floats or doubles, these bits take no slow path in any function.
  UFUNC_DEVICE void fill_with_ones() {
#pragma unroll
    for (int at = 0; at + 4 <= Lanes * bytes; at += 4) *reinterpret_cast<u32*>(values + at) = 0x3f800000;
  }

  UFUNC_DEVICE void stage(u8* room) { move<staged_bytes, vector_bytes>(room, values); }
  UFUNC_DEVICE void unstage(const u8* room) { move<staged_bytes, vector_bytes>(values, room); }

  template <class Layout>
  UFUNC_DEVICE void load(int index, const Layout& array, i64 offset) {
    if constexpr (kind == slot_kind::memory) {
      for_each_item(index, array, offset,
                    [](u8* local, u8* memory) { move<item_bytes, alignment>(local, memory); });
    } else {
      u64* words = reinterpret_cast<u64*>(lane(index));
      words[0] = u64(array.data) + offset;
      if constexpr (kind == slot_kind::span) words[1] = array.span_length;
    }
  }

  template <class Layout>
  UFUNC_DEVICE void load_with_surroundings(int index, const Layout& array, i64 offset) {
    for_each_item(index, array, offset, [](u8* local, u8* memory) {
      move_with_surroundings<item_bytes, alignment>(local, memory);
    });
  }

  template <class Layout>
  UFUNC_DEVICE void store(int index, const Layout& array, i64 offset) {
    for_each_item(index, array, offset,
                  [](u8* local, u8* memory) { move<item_bytes, alignment>(memory, local); });
  }

  template <class Layout, class Move>
  UFUNC_DEVICE void for_each_item(int index, const Layout& array, i64 offset, const Move& move_item) {
    constexpr int items = bytes / item_bytes;
#pragma unroll(items <= 64 ? 64 : 1)
    for (int item = 0; item < items; ++item) {
      i64 within = 0;
      int rest = item;
      for_each_index<0, Site::form(Slot).core_rank>([&](auto from_end) {
        constexpr int axis = Site::form(Slot).core_rank - 1 - decltype(from_end)::value;
        constexpr int extent = Site::form(Slot).core_shape[axis];
        within += rest % extent * array.core_stride_bytes[axis];
        rest /= extent;
      });
      move_item(lane(index) + item * item_bytes, in_global_memory(array.data + offset + within));
    }
  }
};

// The locals of the slots in [First, End).
template <class Site, int First, int End, int Lanes>
struct locals {
  slot_locals<Site, First, Lanes> first;
  locals<Site, First + 1, End, Lanes> rest;

  // Calls `visit(slot's locals, slot's index)`.
  template <class Visit>
  UFUNC_DEVICE void for_each(const Visit& visit) {
    visit(first, First);
    rest.for_each(visit);
  }

  // Calls `body(state, before..., this lane of each slot)`.
  template <class Body, class... Before>
  UFUNC_DEVICE int pass(const Body& body, const u8* state, int lane, Before... before) {
    return rest.pass(body, state, lane, before..., first.lane(lane));
  }
};

template <class Site, int End, int Lanes>
struct locals<Site, End, End, Lanes> {
  template <class Visit>
  UFUNC_DEVICE void for_each(const Visit&) {}
  template <class Body, class... Before>
  UFUNC_DEVICE int pass(const Body& body, const u8* state, int, Before... before) {
    return body(state, before...);
  }
};

// Calls `visit(slot's locals, slot's index, room)`, with the place of number `index` among `count` that are
// kept in shared memory from `start` on, slot by slot. `count` is a multiple of 16.
template <class Locals, class Visit>
UFUNC_DEVICE void for_each_staged(Locals& values, u8* start, u32 count, u32 index, const Visit& visit) {
  values.for_each([&](auto& slot, int k) {
    visit(slot, k, start + index * slot.staged_bytes);
    start += count * slot.staged_bytes;
  });
}

template <class Reference>
struct without_reference;
template <class T>
struct without_reference<T&> {
  using type = T;
};
#define UFUNC_SLOT(locals, property) without_reference<decltype(locals)>::type::property

}  // namespace ufunc_kernels

#ifndef UFUNC_KERNEL
#define UFUNC_KERNEL(site, kind, most_threads, least_blocks)                                         \
  extern "C" __global__ void __launch_bounds__(most_threads, least_blocks) site##_##kind(            \
      const __grid_constant__ ufunc_kernels::site::state state,                                      \
      const __grid_constant__ ufunc_kernels::kind##_parameters<ufunc_kernels::site::parameter_count> \
          given) {                                                                                   \
    ufunc_kernels::run_##kind<ufunc_kernels::site>(state.data(), given);                             \
  }
#endif
