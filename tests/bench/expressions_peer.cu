// The workloads of `take` in expressions.cpp, as Thrust's gather and as CUB's transform. Neither checks an
// index, and both write to memory that is already there.
#include "take_workloads.hpp"
#include "timing.hpp"

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <cub/device/device_transform.cuh>

namespace {

using bench::items;

template <class T, class Make>
thrust::device_vector<T> tabulate(std::int64_t count, const Make& make) {
  std::vector<T> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = make(i);
  return values;
}

// A row is `Words` words, each as wide as its alignment allows.
template <int Words>
struct word_position {
  __host__ __device__ int operator()(int word) const { return rows[word / Words] * Words + word % Words; }
  const int* rows;
};

template <class Word>
struct read_word {
  __device__ Word operator()(int position) const { return source[position]; }
  const Word* source;
};

template <class Word, int Words>
void time_take(const float* x, float* z, bool is_sorted) {
  constexpr std::int64_t width = Words * sizeof(Word) / sizeof(float);
  constexpr std::int64_t rows = items / width;
  const auto indices =
      tabulate<int>(rows, [&](std::int64_t i) { return bench::taken_row(i, rows, is_sorted); });
  const auto positions = [first = indices.data().get()] {
    if constexpr (Words == 1) {
      return first;
    } else {
      return thrust::make_transform_iterator(thrust::counting_iterator<int>(0), word_position<Words>{first});
    }
  }();
  const auto* const source = reinterpret_cast<const Word*>(x);
  auto* const target = reinterpret_cast<Word*>(z);
  const auto report = [&](const char* peer, const auto& call) {
    const auto wait = [] {
      if (cudaDeviceSynchronize() != cudaSuccess) std::abort();
    };
    const std::string workload = "take_" + std::to_string(width) + (is_sorted ? "_sorted" : "_random");
    bench::report_applied(workload, peer, call, wait, [&] {
      std::vector<float> last(bench::checked_items);
      cudaMemcpy(last.data(), z + rows * width - last.size(), last.size() * sizeof(float), cudaMemcpyDefault);
      return last;
    });
  };
  report("Thrust",
         [&] { thrust::gather(thrust::device, positions, positions + rows * Words, source, target); });
  report("CUB",
         [&] { cub::DeviceTransform::Transform(positions, target, rows * Words, read_word<Word>{source}); });
}

}  // namespace

int main() {
  const auto x = tabulate<float>(items, [](std::int64_t i) { return bench::noise(i, 1); });
  thrust::device_vector<float> z(items);
  for (const bool is_sorted : {false, true}) {
    time_take<float, 1>(x.data().get(), z.data().get(), is_sorted);
    time_take<float, 3>(x.data().get(), z.data().get(), is_sorted);
    time_take<float4, 16>(x.data().get(), z.data().get(), is_sorted);
  }
}
