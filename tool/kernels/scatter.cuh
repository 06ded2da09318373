// `at`. Sums use the GPU's atomic additions.
namespace ufunc_kernels {

// Adding it changes nothing, not even the sign of a zero.
template <class T>
UFUNC_DEVICE T nothing_to_add() {
  return T(0) == T(0.5) ? T(0) : -T(0);
}

template <class Site>
UFUNC_DEVICE void run_sums(const u8* state, const scatter_parameters<Site::parameter_count>& p) {
  using number = typename Site::sum_type;
  number* const sums = reinterpret_cast<number*>(shared_memory());
  for (u32 item = threadIdx.x; item < p.private_items; item += block_threads)
    sums[item] = nothing_to_add<number>();
  __syncthreads();
#pragma unroll 1
  for (u64 element = p.first_element + u64(blockIdx.x) * block_threads + threadIdx.x;
       element < p.space.length; element += u64(gridDim.x) * block_threads) {
    update<Site> own{state, p, element};
    u8* const target = own.prepare();
    number addend = nothing_to_add<number>();
    if (target == nullptr || !own.apply(reinterpret_cast<u8*>(&addend))) continue;
    if (p.private_items == 0) {
      atomic_add(in_global_memory(target), addend);
    } else {
      atomicAdd(reinterpret_cast<number*>(shared_memory() + u32(target - p.lowest_target)), addend);
    }
  }
  __syncthreads();
  for (u32 item = threadIdx.x; item < p.private_items; item += block_threads) {
    // Between the target's elements there may be other data, which must not be touched.
    const bool is_untouched = sums[item] == 0 && (number(0) == number(0.5) || 1 / double(sums[item]) < 0);
    if (!is_untouched) atomic_add(p.lowest_target + item * sizeof(number), sums[item]);
  }
}

template <class Site>
UFUNC_DEVICE void run_scatter(const u8* state, const scatter_parameters<Site::parameter_count>& p) {
  if constexpr (Site::is_sum) {
    run_sums<Site>(state, p);
  } else {
    run_grouped_updates<Site>(state, p);
  }
}

}  // namespace ufunc_kernels
