// Where a telescope must point to see each of many stars, each at its own moment. ERFA's eraAtco13 does the
// astronomy, from a shared library in which no line has been changed. Usage: star_places [NUMBER_OF_STARS]
#include <ufunc/ufunc.hpp>

#include <erfa.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <random>
#include <string>

struct sighting {
  double right_ascension;
  double declination;
  double day;  // a modified Julian date, in UTC
};

struct direction {
  double azimuth;
  double zenith_distance;
};

UFUNC inline direction observe(sighting star) {
  constexpr double longitude = -1.2288;
  constexpr double latitude = -0.4298;
  constexpr double height = 2635;
  direction seen{};
  std::array<double, 4> unused{};
  eraAtco13(star.right_ascension, star.declination, 0, 0, 0, 0, 2400000.5, star.day, 0.1, longitude, latitude,
            height, 0, 0, 743, 12, 0.15, 0.55, &seen.azimuth, &seen.zenith_distance, unused.data(),
            &unused[1], &unused[2], &unused[3]);
  return seen;
}

template <class Action>
double best_milliseconds_of(const Action& action) {
  double best = INFINITY;
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    action();
    best = std::min(
        best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

int main(int argc, char** argv) {
  const std::size_t count = argc > 1 ? std::stoul(argv[1]) : 100'000;
  std::minstd_rand bits;
  std::uniform_real_distribution<double> share(0, 1);
  std::vector<sighting> stars(count);
  for (sighting& star : stars) star = {6.28 * share(bits), 3 * share(bits) - 1.5, 51544 + 9000 * share(bits)};

  std::vector<direction> expected(count);
  const double loop_time = best_milliseconds_of([&] {
#pragma omp parallel for
    for (std::size_t i = 0; i < count; ++i) expected[i] = observe(stars[i]);
  });
  std::printf("an OpenMP loop: %9.2f ms\n", loop_time);

  bool agrees = true;
  for (const ufunc::place place : {ufunc::cpu, ufunc::gpu(0)}) {
    if (place.is_gpu() && !ufunc::gpu_status().available) continue;
    std::vector<direction> seen(count);
    const double time =
        best_milliseconds_of([&] { ufunc::vectorize<observe>()(stars, ufunc::out(seen), ufunc::on(place)); });
    double error = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double apart = std::hypot(seen[i].azimuth - expected[i].azimuth,
                                      seen[i].zenith_distance - expected[i].zenith_distance);
      error = std::max(error, apart);
      agrees &= apart < 1e-10;
    }
    std::printf("ufunc on %-6s %9.2f ms, %.1f times as fast; it differs by at most %.1g radians\n",
                (to_string(place) + ":").c_str(), time, loop_time / time, error);
    agrees &= ufunc::last_run().finished_on_cpu == 0;
  }
  return agrees ? 0 : 1;
}
