// A particle-in-cell model of a warm plasma between two walls, which absorb the electrons that reach them.
// Each step deposits the charge, solves for the field, gathers it and drops the lost electrons; every tenth
// also sorts them by cell. The arrays stay on the GPU, if there is one. Usage: plasma [ELECTRONS]
//
// Lengths are in cells, and times in units of the inverse plasma frequency.
#include <ufunc/math.hpp>
#include <ufunc/ufunc.hpp>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>

namespace {

using doubles = ufunc::array<double>;

constexpr double time_step = 0.05;
constexpr std::int64_t electrons_in_a_cell = 256;
constexpr double weight = 1.0 / electrons_in_a_cell;

class plasma {
 public:
  explicit plasma(std::int64_t electrons)
      : cells_(electrons / electrons_in_a_cell),
        x_(ufunc::empty<double>({cells_ * electrons_in_a_cell}, ufunc::automatic)),
        v_(ufunc::empty_like(x_)) {
    ufunc::for_each(x_.size(), [this] UFUNC(std::size_t i) {
      const double place = (static_cast<double>(i) + 0.5) * weight;
      x_[i] = place;
      v_[i] = 6 * (static_cast<double>(i * 2654435761U % 65536) / 65536 - 0.5) + std::sin(place / 16);
    });
  }

  void sort_by_cell() {
    const auto order = ufunc::argsort(ufunc::cast<int>.lazy(x_));
    x_ = ufunc::take(x_, order);
    v_ = ufunc::take(v_, order);
  }

  void step() {
    const doubles field = find_field();
    ufunc::for_each(x_.size(), [&] UFUNC(std::size_t i) {
      v_[i] -= time_step * field[static_cast<std::size_t>(x_[i])];
      x_[i] += time_step * v_[i];
    });
    const auto inside = x_ >= 0 && x_ < static_cast<double>(cells_);
    left_wall_charge_ -= weight * static_cast<double>(ufunc::count_nonzero(x_ < 0));
    absorbed_energy_ += weight * ufunc::add.reduce(ufunc::select(inside, 0.0, 0.5 * v_ * v_));
    v_ = ufunc::compress(inside, v_);
    x_ = ufunc::compress(inside, x_);
  }

  double energy() const {
    const doubles field = find_field();
    const auto inside = field.slice(0, 0, cells_);
    return weight * ufunc::add.reduce(0.5 * v_ * v_) + ufunc::add.reduce(0.5 * inside * inside) +
           absorbed_energy_;
  }

  std::size_t electrons() const { return x_.size(); }
  ufunc::place place() const { return x_.place(); }

 private:
  // In each cell, the field is all the charge to its left.
  doubles find_field() const {
    auto charge = ufunc::empty<double>({cells_ + 1}, x_.place());
    ufunc::for_each(charge.size(),
                    [&] UFUNC(std::size_t node) { charge[node] = node == 0 ? 0.5 + left_wall_charge_ : 1; });
    ufunc::for_each(x_.size(), [&] UFUNC(std::size_t i) {
      const auto cell = static_cast<std::size_t>(x_[i]);
      const double share = x_[i] - static_cast<double>(cell);
      std::atomic_ref(charge[cell]) -= weight * (1 - share);
      std::atomic_ref(charge[cell + 1]) -= weight * share;
    });
    return ufunc::add.accumulate(charge);
  }

  std::int64_t cells_;
  doubles x_;
  doubles v_;
  double left_wall_charge_ = 0;
  double absorbed_energy_ = 0;
};

}  // namespace

int main(int count, char** arguments) {
  constexpr int steps = 100;
  plasma slab(count > 1 ? std::max(std::stoll(arguments[1]), 16'384LL) : 65'536);
  const std::size_t electrons = slab.electrons();
  const double before = slab.energy();
  std::chrono::steady_clock::time_point start;
  // The first ten steps load the kernels, and are not timed.
  for (int step = -10; step < steps; ++step) {
    if (step == 0) start = std::chrono::steady_clock::now();
    if (step % 10 == 0) slab.sort_by_cell();
    slab.step();
  }
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  const double change = slab.energy() / before - 1;
  std::printf("%.3f ms a step on %s; the walls took %zu electrons, and the energy changed by %.4f%%\n",
              time.count() / steps, to_string(slab.place()).c_str(), electrons - slab.electrons(),
              100 * change);
  return std::abs(change) < 0.01 && slab.electrons() < electrons ? 0 : 1;
}
