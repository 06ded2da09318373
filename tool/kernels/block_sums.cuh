// Prefix sums over the threads of a block.
namespace ufunc_kernels {

template <class T>
struct block_sums {
  T before;  // of the threads before this one
  T total;
};

// By a whole block, of whose threads the first `block_threads` count. `room` has a number for each of their
// warps, and must not be used again before the next barrier.
template <class T>
UFUNC_DEVICE block_sums<T> sum_over_block(T own, T* room) {
  const u32 warp_lane = threadIdx.x % warp_threads;
  const u32 warp = threadIdx.x / warp_threads;
  T through = own;
#pragma unroll
  for (u32 step = 1; step < warp_threads; step *= 2) {
    const T earlier = __shfl_sync(~0u, through, int((warp_lane - step) % warp_threads));
    if (warp_lane >= step) through += earlier;
  }
  if (warp_lane == warp_threads - 1 && threadIdx.x < block_threads) room[warp] = through;
  __syncthreads();
  block_sums<T> sums{through - own, 0};
#pragma unroll
  for (u32 other = 0; other < block_threads / warp_threads; ++other) {
    if (other < warp) sums.before += room[other];
    sums.total += room[other];
  }
  return sums;
}

}  // namespace ufunc_kernels
