// `at`. A site's slots are the target, the value leaves and the index leaves. Sums use the GPU's atomic
// additions; other small elements compare and swap; the rest take a lock.
namespace ufunc_kernels {

template <class T>
UFUNC_DEVICE T atomic_add(T* target, T addend) {
  return atomicAdd(target, addend);
}

// In global memory the float instruction flushes subnormals. That changes nothing beside a large enough
// addend.
UFUNC_DEVICE float atomic_add(float* target, float addend) {
  if (!(addend < 0x1p-100f && addend > -0x1p-100f)) return atomicAdd(target, addend);
  u32* const bits = reinterpret_cast<u32*>(target);
  for (u32 seen = *static_cast<volatile u32*>(bits);;) {
    const u32 wanted = __float_as_uint(__uint_as_float(seen) + addend);
    const u32 found = wanted == seen ? seen : atomicCAS(bits, seen, wanted);
    if (found == seen) return 0;
    seen = found;
  }
}

template <bool Wide>
struct swap_word {
  using type = u32;
};
template <>
struct swap_word<true> {
  using type = u64;
};

// `update(local)` returns whether to store it.
template <class Site, class Word, class Update>
UFUNC_DEVICE void swap_in(u8* target, const Update& update) {
  const u32 shift = 8 * u32(u64(target) % sizeof(Word));
  const Word mask = Word(~Word(0)) >> 8 * (sizeof(Word) - Site::value_bytes) << shift;
  Word* const whole = reinterpret_cast<Word*>(target - shift / 8);
  for (Word seen = *static_cast<volatile Word*>(whole);;) {
    Word local = seen >> shift;
    if (!update(reinterpret_cast<u8*>(&local))) return;
    const Word wanted = (seen & ~mask) | (local << shift & mask);
    const Word found = wanted == seen ? seen : atomicCAS(whole, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}

template <class Site, class Update>
UFUNC_DEVICE void update_under_lock(u8* target, u32* locks, const Update& update) {
  constexpr int step = access_bytes(Site::value_bytes, Site::value_alignment < 4 ? Site::value_alignment : 4);
  using part = decltype(word<step>::bits);
  u32* const lock = locks + (u64(target) * 0x9e3779b97f4a7c15ull >> 40) % scatter_locks;
  while (atomicCAS(lock, 0u, 1u) != 0) __nanosleep(200);
  __threadfence();
  accumulator<Site> local;
  volatile part* const shared = reinterpret_cast<volatile part*>(target);
#pragma unroll(Site::value_bytes / step <= 64 ? 64 : 1)
  for (int k = 0; k < Site::value_bytes / step; ++k) reinterpret_cast<part*>(local.bytes())[k] = shared[k];
  if (update(local.bytes())) {
#pragma unroll(Site::value_bytes / step <= 64 ? 64 : 1)
    for (int k = 0; k < Site::value_bytes / step; ++k) shared[k] = reinterpret_cast<part*>(local.bytes())[k];
  }
  __threadfence();
  atomicExch(lock, 0u);
}

// Adding it changes nothing, not even the sign of a zero.
template <class T>
UFUNC_DEVICE T nothing_to_add() {
  return T(0) == T(0.5) ? T(0) : -T(0);
}

template <class Site, class Parameters, class Update>
UFUNC_DEVICE void update_target(const Parameters& p, u8* target, const Update& update) {
  if constexpr (Site::is_sum) {
    using number = typename Site::sum_type;
    number addend = nothing_to_add<number>();
    if (!update(reinterpret_cast<u8*>(&addend))) return;
    if (p.private_items == 0)
      return void(atomic_add(reinterpret_cast<number*>(in_global_memory(target)), addend));
    atomicAdd(reinterpret_cast<number*>(shared_memory() + u32(target - p.lowest_target)), addend);
  } else {
    if constexpr (Site::value_bytes <= 8) {
      using whole = typename swap_word<(Site::value_bytes > 4)>::type;
      const bool is_in_one_word = Site::value_alignment == Site::value_bytes ||
                                  u64(target) % sizeof(whole) + Site::value_bytes <= sizeof(whole);
      if (is_in_one_word) return swap_in<Site, whole>(target, update);
    }
    update_under_lock<Site>(target, p.locks, update);
  }
}

template <class Site>
UFUNC_DEVICE void scatter_element(const u8* state, const scatter_parameters<Site::parameter_count>& p,
                                  u64 element) {
  if (Site::can_resume && p.space.stops.only != nullptr && !is_wanted(p.space.stops, element)) return;
  const auto succeeded = [&](int status) {
    if (Site::can_stop && status >= first_stop) report_stop(p.space.stops, element, status - first_stop);
    return !Site::can_stop || status == stored;
  };
  i64 offsets[Site::operand_count] = {};
  add_offsets<0, Site::operand_count>(p, 0, p.space.rank, element, offsets);
  const auto load = [&](auto& slot, int k) { slot.load(0, p.operands[k], offsets[k]); };
  locals<Site, 1, Site::first_index, 1> values;
  locals<Site, Site::first_index, Site::operand_count, 1> indices;
  if (!p.only_check) values.for_each(load);
  indices.for_each(load);
  i64 row = 0;
  if (!succeeded(indices.pass(
          [&](auto... arguments) { return Site::body1(arguments..., reinterpret_cast<u8*>(&row)); }, state,
          0)))
    return;
  if (row < -p.row_count || row >= p.row_count) {
    if (p.only_check) report_stop(p.space.stops, element, bad_index_code);
    return;
  }
  if (p.only_check) return;
  u8* const target =
      p.operands[0].data + offsets[0] + (row < 0 ? row + p.row_count : row) * p.row_stride_bytes;
  update_target<Site>(p, target, [&](u8* local) {
    return succeeded(
        values.pass([](auto... arguments) { return Site::body0(arguments...); }, state, 0, local));
  });
}

template <class Site>
UFUNC_DEVICE void run_scatter(const u8* state, const scatter_parameters<Site::parameter_count>& p) {
  using number = typename Site::sum_type;
  number* const sums = reinterpret_cast<number*>(shared_memory());
  if constexpr (Site::is_sum) {
    for (u32 item = threadIdx.x; item < p.private_items; item += block_threads)
      sums[item] = nothing_to_add<number>();
    __syncthreads();
  }
#pragma unroll 1
  for (u64 element = u64(blockIdx.x) * block_threads + threadIdx.x; element < p.space.length;
       element += u64(gridDim.x) * block_threads) {
    scatter_element<Site>(state, p, element);
  }
  if constexpr (Site::is_sum) {
    __syncthreads();
    for (u32 item = threadIdx.x; item < p.private_items; item += block_threads) {
      // Between the target's elements there may be other data, which must not be touched.
      const bool is_untouched = sums[item] == 0 && (number(0) == number(0.5) || 1 / double(sums[item]) < 0);
      if (!is_untouched) atomic_add(reinterpret_cast<number*>(p.lowest_target) + item, sums[item]);
    }
  }
}

}  // namespace ufunc_kernels
