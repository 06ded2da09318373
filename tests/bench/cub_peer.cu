// CUB's side of the GPU workloads, and the card's own limit.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_transform.cuh>

#include "timing.hpp"
#include "workloads.hpp"

namespace {

constexpr std::int64_t count = 1 << 28;

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(result));
  std::exit(1);
}

template <class Call>
void report(const std::string& workload, const Call& call, int calls = 10, const char* peer = "CUB") {
  bench::report_median(workload, peer, calls, call, [] { check(cudaDeviceSynchronize()); });
}

template <class Output, class Function, class... Inputs>
void transform(std::int64_t size, Output output, Function function, Inputs... inputs) {
  check(cub::DeviceTransform::Transform(cuda::std::make_tuple(inputs...), output, size, function));
}

template <class T>
T* random_array(std::int64_t size, std::uint64_t seed, double low = 0.5, double high = 1.5) {
  T* data = nullptr;
  check(cudaMalloc(&data, size * sizeof(T)));
  const auto draw = [=] __device__(std::uint64_t i) -> T {
    std::uint64_t mixed = (i + (seed << 40)) * 0xd1342543de82ef95;
    mixed = (mixed ^ mixed >> 32) * 0xd1342543de82ef95;
    return static_cast<T>(low + (high - low) * 0x1p-32 * static_cast<double>(mixed >> 32));
  };
  transform(size, data, draw, thrust::counting_iterator<std::uint64_t>(0));
  return data;
}

}  // namespace

int main() {
  constexpr std::int64_t most = 1'000'000'000;
  float *x = random_array<float>(most, 1), *y = random_array<float>(most, 2),
        *z = random_array<float>(most, 3), *t = random_array<float>(count, 4);
  const auto axpy = [] __device__(float a, float b) -> float { return bench::axpy(a, b); };
  const auto angle = [] __device__(float a, float b) -> float { return bench::angle(a, b); };
  const auto price = [] __device__(float s, float k, float years) -> float {
    return bench::black_scholes(s, k, years);
  };
  const auto polar = [] __host__ __device__(float a, float b) {
    return thrust::make_tuple(bench::radius(a, b), bench::angle(a, b));
  };
  const auto blend = [] __device__(std::uint8_t a, std::uint8_t b) -> std::uint8_t {
    return bench::add_u8(a, b);
  };
  const auto axpy_double = [] __device__(double a, double b) -> double { return bench::axpy(a, b); };
  const auto haversine = [] __device__(double a, double b) -> double { return bench::haversine(a, b); };
  const auto gelu = [] __device__(float a) -> float { return bench::gelu(a); };
  const auto wave = [] __device__(float a, float b) -> float { return bench::wave(a, b); };
  const auto softplus = [] __device__(double a) -> double { return bench::softplus(a); };
  const auto square = [] __host__ __device__(thrust::tuple<float, float> both) {
    return bench::squared_difference(thrust::get<0>(both), thrust::get<1>(both));
  };

  const auto copy = [&] { check(cudaMemcpyAsync(z, x, 4 * count, cudaMemcpyDeviceToDevice)); };
  bench::print_result("copy", "seconds_a_byte",
                      bench::time_batches(5, 10, copy, cudaDeviceSynchronize)[2] / (8.0 * count));
  report("axpy", [&] { transform(count, z, axpy, x, y); });
  report("atan2", [&] { transform(count, z, angle, y, x); });
  report("black_scholes", [&] { transform(count, z, price, x, y, t); });
  report("polar", [&] { transform(count, thrust::make_zip_iterator(z, t), polar, y, x); });
  report("gelu", [&] { transform(200'000'003, z, gelu, x); });
  report("wave", [&] { transform(200'000'003, z, wave, x, y); });
  auto* bytes = random_array<std::uint8_t>(12 * count, 5, 0, 256);
  report("add_u8", [&] { transform(4 * count, bytes + 8 * count, blend, bytes, bytes + 4 * count); });
  auto* doubles = random_array<double>(3 << 26, 6);
  report("axpy_double",
         [&] { transform(67'000'001, doubles + (2 << 26), axpy_double, doubles, doubles + (1 << 26)); });
  report("haversine",
         [&] { transform(67'000'001, doubles + (2 << 26), haversine, doubles, doubles + (1 << 26)); });
  report("softplus", [&] { transform(67'000'001, doubles + (2 << 26), softplus, doubles); });
  report("small_call", [&] { transform(1024, z, axpy, x, y); }, 1000);
  std::int64_t size = 1000;
  for (int power = 3; power <= 9; ++power, size *= 10) {
    report(
        "axpy_1e" + std::to_string(power), [&] { transform(size, z, axpy, x, y); }, power <= 6 ? 1000 : 10);
  }
  std::size_t scratch_bytes = count;
  report("ssd", [&] {
    check(cub::DeviceReduce::TransformReduce(bytes, scratch_bytes, thrust::make_zip_iterator(x, y), z, count,
                                             cuda::std::plus<>{}, square, 0.0F));
  });
  report("cumsum",
         [&] { check(cub::DeviceScan::InclusiveSum(bytes, scratch_bytes, x, z, static_cast<int>(count))); });
  for (const auto& [name, length_bits] : bench::segment_workloads) {
    const std::vector<std::int64_t> offsets = bench::segment_offsets(count, length_bits);
    auto* const placed = reinterpret_cast<std::int64_t*>(doubles);
    check(cudaMemcpy(placed, offsets.data(), 8 * offsets.size(), cudaMemcpyHostToDevice));
    report(name, [&] {
      check(cub::DeviceSegmentedReduce::Sum(bytes, scratch_bytes, x, z, std::ssize(offsets) - 1, placed,
                                            placed + 1));
    });
  }

  constexpr std::size_t host_count = 1 << 27;
  std::vector<float> host(3 * host_count);
  check(cudaMemcpy(host.data(), x, 4 * host.size(), cudaMemcpyDeviceToHost));
  report(
      "host_atan2",
      [&] {
        check(cudaMemcpy(x, host.data(), 8 * host_count, cudaMemcpyHostToDevice));
        transform(host_count, z, angle, x, x + host_count);
        check(cudaMemcpy(&host[2 * host_count], z, 4 * host_count, cudaMemcpyDeviceToHost));
      },
      1);
}
