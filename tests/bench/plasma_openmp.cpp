// examples/plasma.cpp as an OpenMP program would have it: each thread deposits on a grid of its own, the sort
// counts, and the filter is one pass over all that it moves. Usage: plasma_openmp [ELECTRONS]
#include <omp.h>

#include <chrono>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

namespace {

using std::size_t;
using doubles = std::vector<double>;

constexpr double time_step = 0.05;
constexpr size_t electrons_in_a_cell = 256;
constexpr double weight = 1.0 / electrons_in_a_cell;

struct plasma {
  size_t cells;
  size_t count = cells * electrons_in_a_cell;
  doubles x = doubles(count);
  doubles v = doubles(count);
  doubles spare_x = doubles(count);
  doubles spare_v = doubles(count);
  double left_wall_charge = 0;
  double absorbed_energy = 0;

  // Keeps the electrons whose keys are below `keys`, in the order of those.
  template <class Key>
  void rearrange(size_t keys, const Key& key_of) {
    const auto threads = static_cast<size_t>(omp_get_max_threads());
    std::vector<std::vector<size_t>> places(threads);
    size_t kept = 0;
#pragma omp parallel
    {
      std::vector<size_t>& own = places[static_cast<size_t>(omp_get_thread_num())];
      own.resize(keys + 16);
#pragma omp for schedule(static)
      for (size_t i = 0; i < count; ++i) ++own[key_of(x[i])];
#pragma omp single
      for (size_t key = 0; key < keys; ++key) {
        for (std::vector<size_t>& of_thread : places)
          of_thread[key] = std::exchange(kept, kept + of_thread[key]);
      }
#pragma omp for schedule(static)
      for (size_t i = 0; i < count; ++i) {
        if (key_of(x[i]) == keys) continue;
        const size_t place = own[key_of(x[i])]++;
        spare_x[place] = x[i];
        spare_v[place] = v[i];
      }
    }
    count = kept;
    x.swap(spare_x);
    v.swap(spare_v);
  }

  doubles find_field() const {
    doubles field(cells + 1, 1);
    field[0] = 0.5 + left_wall_charge;
    double* const charge = field.data();
#pragma omp parallel for reduction(+ : charge[ : cells + 1])
    for (size_t i = 0; i < count; ++i) {
      const auto cell = static_cast<size_t>(x[i]);
      const double share = x[i] - static_cast<double>(cell);
      charge[cell] -= weight * (1 - share);
      charge[cell + 1] -= weight * share;
    }
    std::partial_sum(field.begin(), field.end(), field.begin());
    return field;
  }

  void step() {
    const doubles field = find_field();
    const auto is_lost = [end = static_cast<double>(cells)](double at) { return at < 0 || at >= end; };
#pragma omp parallel for reduction(+ : left_wall_charge, absorbed_energy)
    for (size_t i = 0; i < count; ++i) {
      v[i] -= time_step * field[static_cast<size_t>(x[i])];
      x[i] += time_step * v[i];
      if (x[i] < 0) left_wall_charge -= weight;
      if (is_lost(x[i])) absorbed_energy += weight * 0.5 * v[i] * v[i];
    }
    rearrange(1, [&](double at) { return static_cast<size_t>(is_lost(at)); });
  }

  double energy() const {
    const doubles field = find_field();
    const auto half_squares = [](const double* first, size_t length) {
      return 0.5 * std::inner_product(first, first + length, first, 0.0);
    };
    return weight * half_squares(v.data(), count) + half_squares(field.data(), cells) + absorbed_energy;
  }
};

}  // namespace

int main(int count, char** arguments) {
  constexpr int steps = 100;
  plasma slab{(count > 1 ? std::stoull(arguments[1]) : 65'536) / electrons_in_a_cell};
  const size_t electrons = slab.count;
  for (size_t i = 0; i < electrons; ++i) {
    slab.x[i] = (static_cast<double>(i) + 0.5) * weight;
    slab.v[i] = 6 * (static_cast<double>(i * 2654435761U % 65536) / 65536 - 0.5) + std::sin(slab.x[i] / 16);
  }
  const double before = slab.energy();
  std::chrono::steady_clock::time_point start;
  for (int step = -10; step < steps; ++step) {
    if (step == 0) start = std::chrono::steady_clock::now();
    if (step % 10 == 0) slab.rearrange(slab.cells, [](double at) { return static_cast<size_t>(at); });
    slab.step();
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("%.3f ms a step on OpenMP; the walls took %zu electrons, and the energy changed by %.4f%%\n",
              time.count() / steps, electrons - slab.count, 100 * (slab.energy() / before - 1));
}
