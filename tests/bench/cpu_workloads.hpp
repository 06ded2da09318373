// The CPU workloads that ufunc, plain loops and ISPC share: their data, and their sizes.
#pragma once

#include "timing.hpp"
#include "workloads.hpp"

#include <random>

namespace bench {

inline constexpr std::size_t in_cache = 1 << 20;
inline constexpr std::size_t in_memory = 1 << 25;

template <class T>
std::vector<T> random_vector(std::size_t count, double low, double high) {
  static std::minstd_rand bits;
  std::vector<T> values(count);
  for (T& value : values)
    value =
        static_cast<T>(low + (high - low) * static_cast<double>(bits()) / static_cast<double>(bits.max()));
  return values;
}

// A scalar function, and its name in the results.
template <auto Function>
struct workload {
  static constexpr auto function = Function;
  const char* name;
};

// Calls `run(workload, output, inputs...)`. BENCH_SCALE makes the compute-bound ones longer, for many
// threads.
template <class Run>
void for_each_workload(const Run& run) {
  const char* scale = std::getenv("BENCH_SCALE");
  const std::size_t count = in_cache * static_cast<std::size_t>(scale != nullptr ? std::atoi(scale) : 1);
  const auto floats = [&](double low, double high) { return random_vector<float>(count, low, high); };
  const auto doubles = [&](double low, double high) { return random_vector<double>(count, low, high); };
  run(workload<axpy<float>>{"axpy"}, std::vector<float>(in_memory), random_vector<float>(in_memory, 0, 1),
      random_vector<float>(in_memory, 0, 1));
  run(workload<add_u8>{"add_u8"}, std::vector<std::uint8_t>(in_memory),
      random_vector<std::uint8_t>(in_memory, 0, 255), random_vector<std::uint8_t>(in_memory, 0, 255));
  run(workload<angle<float>>{"atan2"}, floats(0, 1), floats(-1, 1), floats(-1, 1));
  run(workload<angle<float>>{"atan2_16"}, std::vector<float>(16), random_vector<float>(16, -1, 1),
      random_vector<float>(16, -1, 1));
  run(workload<polar>{"polar"}, std::pair{floats(0, 1), floats(0, 1)}, floats(-1, 1), floats(-1, 1));
  run(workload<black_scholes>{"black_scholes"}, floats(0, 1), floats(0.5, 1.5), floats(0.5, 1.5),
      floats(0.5, 1.5));
  run(workload<haversine>{"haversine"}, doubles(0, 1), doubles(-1.5, 1.5), doubles(-3, 3));
  run(workload<implied_volatility>{"implied_volatility"}, floats(0, 1), floats(0.12, 0.3), floats(0.9, 1.2));
  run(workload<kepler>{"kepler"}, doubles(0, 1), doubles(0, 6.28), doubles(0, 0.99));
  // A picture 1024 wide, row by row.
  std::vector<float> re(count);
  std::vector<float> im(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row = i / 1024;
    re[i] = -2 + 3 * static_cast<float>(i % 1024) / 1024;
    im[i] = -1 + 2048 * static_cast<float>(row) / static_cast<float>(count);
  }
  run(workload<mandelbrot>{"mandelbrot"}, std::vector<int>(count), re, im);
}

// The short workload is reported for a call, and the others for an element.
template <class Call>
void report_workload(const char* name, const char* peer, std::size_t count, const Call& call) {
  const bool is_short = count < 1000;
  report_best(name, peer, is_short ? 1 : static_cast<double>(count), call, is_short ? 100'000 : 1);
}

}  // namespace bench
