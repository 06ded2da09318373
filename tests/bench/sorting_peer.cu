// The sorting suite in CUB. Its results and scratch memory are allocated beforehand. An argsort sorts 32-bit
// positions that are ready made, and a filter brings its count to the host, as ufunc must.
#include "sorting_workloads.hpp"
#include "timing.hpp"

#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>
#include <cub/device/device_select.cuh>

namespace {

using std::int64_t;
constexpr int items = bench::gpu_items;
constexpr std::size_t scratch_bytes = std::size_t{2} << 30;

template <class T>
T* allocate(std::size_t count) {
  T* data = nullptr;
  if (cudaMalloc(&data, count * sizeof(T)) != cudaSuccess) std::abort();
  return data;
}

template <class T, class Make>
__global__ void fill(T* data, int count, Make make) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) data[i] = make(i);
}

template <class T, class Make>
T* tabulate(int count, Make make) {
  T* const data = allocate<T>(count);
  fill<<<count / 256 + 1, 256>>>(data, count, make);
  return data;
}

struct number {
  __device__ double operator()(int i) const { return bench::random_number(i); }
};
struct cell {
  __device__ int operator()(int i) const { return bench::random_bits(i, 3) % (1 << 20); }
};
struct multiple {
  int step;
  __device__ int operator()(int i) const { return i * step; }
};
struct position {
  int width;
  __device__ int operator()(int i) const { return i % width; }
};
struct is_above {
  float bound;
  __device__ bool operator()(float value) const { return value > bound; }
};
struct number_is_above {
  float bound;
  __device__ bool operator()(int i) const { return static_cast<float>(bench::random_number(i)) > bound; }
};

// `call(scratch, its size)` is CUB's. `count` is read after the calls.
template <class T, class Call>
void report(const std::string& workload, const char* peer, const T* result, const int& count,
            const Call& call) {
  static void* const scratch = allocate<char>(scratch_bytes);
  const auto run = [&] {
    std::size_t bytes = scratch_bytes;
    if (call(scratch, bytes) != cudaSuccess) std::abort();
  };
  const auto wait = [] {
    if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
  };
  bench::report_applied(workload, peer, run, wait, [&] {
    std::vector<T> sample((count + bench::sample_step - 1) / bench::sample_step);
    cudaMemcpy2D(sample.data(), sizeof(T), result, bench::sample_step * sizeof(T), sizeof(T), sample.size(),
                 cudaMemcpyDefault);
    return sample;
  });
}

template <class T, class Make>
void time_sort(const char* workload, int count, Make make) {
  const T* const keys = tabulate<T>(count, make);
  T* const sorted = allocate<T>(count);
  report(workload, "CUB", sorted, count, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, count);
  });
}

template <class T, class Make>
void time_argsort(const char* workload, Make make) {
  const T* const keys = tabulate<T>(items, make);
  const int* const positions = tabulate<int>(items, position{items});
  T* const sorted = allocate<T>(items);
  int* const order = allocate<int>(items);
  report(workload, "CUB", order, items, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, positions, order, items);
  });
}

// CUB has two sorts of segments, and which is faster depends on their length.
template <bool GivesPositions, bool IsRadix>
void time_rows() {
  const float* const keys = tabulate<float>(items, number{});
  float* const sorted = allocate<float>(items);
  int* const order = allocate<int>(items);
  for (const int width : {8, 32, 128, 1024, 4096, 16384, 262144}) {
    if (IsRadix && width < 1024) continue;
    const int rows = items / width;
    const int* const offsets = tabulate<int>(rows + 1, multiple{width});
    const int* const positions = tabulate<int>(items, position{width});
    const auto call = [&](void* scratch, std::size_t& bytes) {
      using radix = cub::DeviceSegmentedRadixSort;
      using general = cub::DeviceSegmentedSort;
      if constexpr (GivesPositions && IsRadix) {
        return radix::SortPairs(scratch, bytes, keys, sorted, positions, order, items, rows, offsets,
                                offsets + 1);
      } else if constexpr (GivesPositions) {
        return general::StableSortPairs(scratch, bytes, keys, sorted, positions, order, items, rows, offsets,
                                        offsets + 1);
      } else if constexpr (IsRadix) {
        return radix::SortKeys(scratch, bytes, keys, sorted, items, rows, offsets, offsets + 1);
      } else {
        return general::StableSortKeys(scratch, bytes, keys, sorted, items, rows, offsets, offsets + 1);
      }
    };
    const char* const peer = IsRadix ? "CUB_radix" : "CUB";
    if (GivesPositions) report("argsort_rows_" + std::to_string(width), peer, order, items, call);
    if (!GivesPositions) report("sort_rows_" + std::to_string(width), peer, sorted, items, call);
  }
}

template <class T>
void time_filters() {
  const T* const x = tabulate<T>(items, number{});
  T* const kept = allocate<T>(items);
  int64_t* const positions = allocate<int64_t>(items);
  int* const count_on_gpu = allocate<int>(1);
  int count = 0;
  const auto time = [&](const char* workload, const auto* result, const auto& select) {
    report(workload, "CUB", result, count, [&](void* scratch, std::size_t& bytes) {
      const cudaError_t status = select(scratch, bytes);
      return status != cudaSuccess ? status
                                   : cudaMemcpy(&count, count_on_gpu, sizeof count, cudaMemcpyDefault);
    });
  };
  const bool* mask = tabulate<bool>(items, number_is_above{0.98F});
  const auto flagged = [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, x, mask, kept, count_on_gpu, items);
  };
  time("compress_few", kept, flagged);
  mask = tabulate<bool>(items, number_is_above{0});
  time("compress_half", kept, flagged);
  time("compress_lazy", kept, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, x, kept, count_on_gpu, items, is_above{0});
  });
  time("flatnonzero_half", positions, [&](void* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<int64_t>(0), mask, positions,
                                      count_on_gpu, items);
  });
}

}  // namespace

int main() {
  time_sort<float>("sort_float", items, number{});
  time_sort<float>("sort_float_1m", 1 << 20, number{});
  time_sort<double>("sort_double", items, number{});
  time_argsort<float>("argsort_float", number{});
  time_argsort<double>("argsort_double", number{});
  time_argsort<int>("argsort_cells", cell{});
  time_rows<false, false>();
  time_rows<false, true>();
  time_rows<true, false>();
  time_rows<true, true>();
  time_filters<float>();
}
