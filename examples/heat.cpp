// The heat equation on a square plate: a five-point stencil written with shifted slices.
#include <ufunc/ufunc.hpp>

#include <cmath>
#include <cstdio>
#include <numbers>

int main() {
  constexpr std::int64_t side = 513;
  constexpr int steps = 500;
  constexpr double rate = 0.2;
  constexpr double phase = std::numbers::pi / (side - 1);

  auto now = ufunc::empty<double>({side, side}, ufunc::automatic);
  ufunc::vectorize([] UFUNC(double i, double j) { return std::sin(phase * i) * std::sin(phase * j); })(
      ufunc::index(0), ufunc::index(1), ufunc::out(now));
  auto next = now;

  const auto diffuse =
      ufunc::vectorize([] UFUNC(double centre, double up, double down, double left, double right) {
        return centre + rate * (up + down + left + right - 4 * centre);
      });
  const auto interior = [](ufunc::array<double>& plate, int down = 0, int right = 0) {
    return plate.slice(0, 1 + down, side - 1 + down).slice(1, 1 + right, side - 1 + right);
  };
  for (int step = 0; step < steps; ++step) {
    diffuse(interior(now), interior(now, -1), interior(now, 1), interior(now, 0, -1), interior(now, 0, 1),
            ufunc::out(interior(next)));
    std::swap(now, next);
  }

  // The start is an eigenvector of the stencil, so its decay is known.
  const double expected = std::pow(1 - 4 * rate * (1 - std::cos(phase)), steps);
  const double centre = now.item(side / 2, side / 2);
  std::printf("after %d steps on %s the centre is at %.12f; theory says %.12f\n", steps,
              to_string(now.place()).c_str(), centre, expected);
  return std::abs(centre - expected) < 1e-10 ? 0 : 1;
}
