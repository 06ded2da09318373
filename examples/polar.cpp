// Polar coordinates of 10 million points: on the GPU if one works, else on every core's vector units.
#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>

UFUNC inline std::pair<float, float> polar(float y, float x) {
  return {std::sqrt(x * x + y * y), std::atan2(y, x)};
}

template <class Action>
double milliseconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

int main() {
  constexpr std::size_t count = 10'000'000;
  std::vector<float> x(count);
  std::vector<float> y(count);
  std::minstd_rand bits;
  std::uniform_real_distribution<float> coordinate(-100, 100);
  for (std::size_t i = 0; i < count; ++i)
    std::tie(x[i], y[i]) = std::pair{coordinate(bits), coordinate(bits)};

  const auto to_polar = ufunc::vectorize<polar>();
  const auto placed_x = ufunc::to(ufunc::automatic, x);
  const auto placed_y = ufunc::to(ufunc::automatic, y);
  auto [radius, angle] = to_polar(placed_y, placed_x);
  ufunc::synchronize();
  const double ufunc_time = milliseconds_of([&] {
    to_polar(placed_y, placed_x, ufunc::out(radius, angle));
    ufunc::synchronize();
  });

  std::vector<std::pair<float, float>> expected(count);
  const double loop_time =
      milliseconds_of([&] { std::transform(y.begin(), y.end(), x.begin(), expected.begin(), polar); });
  const std::vector<float> radii = radius.to_vector();
  const std::vector<float> angles = angle.to_vector();
  float error = 0;
  for (std::size_t i = 0; i < count; ++i) {
    error =
        std::max({error, std::abs(radii[i] - expected[i].first), std::abs(angles[i] - expected[i].second)});
  }

  const ufunc::run_report run = ufunc::last_run();
  std::printf("ran on:        %s, because %s\n", to_string(run.place).c_str(), run.reason.c_str());
  std::printf("GPU:           %s\n", ufunc::gpu_status().reason.c_str());
  std::printf("time:          %.3f ms; a plain loop takes %.1f ms, %.0f times as long\n", ufunc_time,
              loop_time, loop_time / ufunc_time);
  std::printf("largest error: %.2g\n", static_cast<double>(error));
  return error < 1e-4F ? 0 : 1;
}
