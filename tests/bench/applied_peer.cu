// Hand-written kernels for the workloads of the applied suite in which they can beat the libraries. They
// round as ufunc does, without fused or approximate operations, but add in whatever order is fastest.
#include "applied_workloads.hpp"
#include "timing.hpp"

#include <cub/cub.cuh>

namespace {

using bench::items;
constexpr int threads = 256;

template <class Body>
__global__ void each_thread(Body body) {
  body(blockIdx.x * threads + threadIdx.x);
}

template <class Body>
void for_each(std::int64_t count, const Body& body) {
  each_thread<<<count / threads, threads>>>(body);
}

template <class T, class Call>
void report(const char* workload, const T* result, std::int64_t count, const Call& call) {
  const auto wait = [] {
    if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
  };
  bench::report_applied(workload, "CUDA", call, wait, [&] {
    std::vector<T> copy(count);
    cudaMemcpy(copy.data(), result, count * sizeof(T), cudaMemcpyDefault);
    return copy;
  });
}

// `Team` threads hold a row in their registers.
template <int Width, int Team>
__global__ void softmax(const float4* scores, float4* shares) {
  constexpr int runs = Width / 4 / Team;
  const auto across_team = [](float value, auto join) {
    for (int step = 1; step < min(Team, 32); step *= 2)
      value = join(value, __shfl_xor_sync(~0U, value, step));
    if (Team <= 32) return value;
    __shared__ float of_warps[threads / 32];
    __syncthreads();
    of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
    for (int warp = 1; warp < threads / 32; ++warp) value = join(value, of_warps[warp]);
    return value;
  };
  const int thread = blockIdx.x * threads + threadIdx.x;
  const int first = thread / Team * (Width / 4) + thread % Team;
  alignas(16) float own[4 * runs];
  for (int run = 0; run < runs; ++run) reinterpret_cast<float4*>(own)[run] = scores[first + run * Team];
  float top = own[0];
  for (const float value : own) top = fmaxf(top, value);
  top = across_team(top, [](float a, float b) { return fmaxf(a, b); });
  float total = 0;
  for (float& value : own) total += value = expf(value - top);
  total = across_team(total, [](float a, float b) { return a + b; });
  for (float& value : own) value /= total;
  for (int run = 0; run < runs; ++run) shares[first + run * Team] = reinterpret_cast<float4*>(own)[run];
}

__global__ void cosine(const float4* a, const float4* b, float* result) {
  float3 sums{};
  for (int run = 0; run < 1024 / threads; ++run) {
    const int at = blockIdx.x * 1024 + run * threads + threadIdx.x;
    const auto dot = [](float4 p, float4 q) { return p.x * q.x + p.y * q.y + p.z * q.z + p.w * q.w; };
    sums = {sums.x + dot(a[at], b[at]), sums.y + dot(a[at], a[at]), sums.z + dot(b[at], b[at])};
  }
  sums = cub::BlockReduce<float3, threads>().Reduce(
      sums, [](float3 p, float3 q) { return float3{p.x + q.x, p.y + q.y, p.z + q.z}; });
  if (threadIdx.x == 0) result[blockIdx.x] = sums.x / sqrtf(sums.y * sums.z);
}

// A block takes a tile of the pairs, and adds its forces to the totals.
__global__ void nbody(const float3* bodies, float3* forces) {
  __shared__ float4 sources[threads];
  const float3 source = bodies[blockIdx.y * threads + threadIdx.x];
  sources[threadIdx.x] = {source.x, source.y, source.z, 0};
  __syncthreads();
  const int index = blockIdx.x * threads + threadIdx.x;
  const float3 own = bodies[index];
  float3 sum{};
#pragma unroll 16
  for (const float4 other : sources) {
    const float3 way{other.x - own.x, other.y - own.y, other.z - own.z};
    const float nearness = 1 / sqrtf(way.x * way.x + way.y * way.y + way.z * way.z + 0.01F);
    const float strength = nearness * nearness * nearness;
    sum = {sum.x + way.x * strength, sum.y + way.y * strength, sum.z + way.z * strength};
  }
  atomicAdd(&forces[index].x, sum.x);
  atomicAdd(&forces[index].y, sum.y);
  atomicAdd(&forces[index].z, sum.z);
}

float* filled(std::uint32_t seed) {
  std::vector<float> values(items);
  for (std::int64_t i = 0; i < items; ++i) values[i] = bench::noise(i, seed);
  float* made = nullptr;
  if (cudaMalloc(&made, items * sizeof(float)) != cudaSuccess) std::exit(77);
  cudaMemcpy(made, values.data(), items * sizeof(float), cudaMemcpyDefault);
  return made;
}

}  // namespace

int main() {
  float* const x = filled(1);
  float* const y = filled(2);
  float* const z = filled(3);
  const auto fours = [](float* values) { return reinterpret_cast<float4*>(values); };
  const auto threes = [](float* values) { return reinterpret_cast<float3*>(values); };
  report("softmax_4096", z, items,
         [&] { softmax<4096, threads><<<items / 4096, threads>>>(fours(x), fours(z)); });
  report("softmax_64", z, items,
         [&] { softmax<64, 8><<<items / 8 / threads, threads>>>(fours(x), fours(z)); });
  report("row_cosine", z, items / 4096, [&] { cosine<<<items / 4096, threads>>>(fours(x), fours(y), z); });
  report("nbody", z, 3 * bench::bodies, [&] {
    cudaMemsetAsync(z, 0, bench::bodies * sizeof(float3));
    nbody<<<dim3(bench::bodies / threads, bench::bodies / threads), threads>>>(threes(x), threes(z));
  });
  std::int64_t* cells = nullptr;
  cudaMalloc(&cells, items / 4 * sizeof *cells);
  for_each(items / 4, [=] __device__(int i) {
    cells[i] = min(static_cast<int>((x[i] - 0.5F) * bench::cells), int{bench::cells - 1});
  });
  report("deposit", z, bench::cells, [&] {
    cudaMemsetAsync(z, 0, bench::cells * sizeof(float));
    for_each(items / 4, [=] __device__(int i) { atomicAdd(z + cells[i], y[i]); });
  });
  for (const int bins : {1, 16, 256}) {
    for (const int count : {100'000, 1'000'000, 10'000'000}) {
      const std::string name = "at_" + std::to_string(bins) + "_bins_" + std::to_string(count);
      bench::report_median(
          name, "atomicAdd", 3,
          [&] { for_each(count, [=] __device__(int i) { atomicAdd(z + (cells[i] & (bins - 1)), y[i]); }); },
          cudaDeviceSynchronize);
    }
  }
}
