// Functions whose lanes go different ways, against plain loops.
#include "against_scalar.hpp"

#include <algorithm>
#include <bit>

using namespace ufunc::test;

namespace {

using u8 = std::uint8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using u32 = std::uint32_t;
using i64 = std::int64_t;
using u64 = std::uint64_t;

// The random functions' own helpers, which keep them free of undefined behaviour.
constexpr std::array<u32, 8> table{3, 1, 4, 1, 5, 9, 2, 6};
template <class T>
T tamed(T x) {
  return std::abs(x) < T{1e9} ? x : T{1.5};
}
i32 quotient(i32 a, i32 b) { return b == 0 || b == -1 ? a : a / b; }

template <class Function>
void check_random_function(int number, const Function& function) {
  constexpr std::int64_t count = 333;
  const auto a = random_values<u32>(count, 0, 4e9, 1);
  const auto b = random_values<i32>(count, -50, 50, 2);
  const auto x = random_values<float>(count, -100, 100, 3);
  CAPTURE(number);
  CHECK(ufunc::vectorize(function)(a, b, x).to_vector() ==
        tabulate(count, [&](std::size_t i) { return function(a[i], b[i], x[i]); }));
}

}  // namespace

TEST_EVERYWHERE("loops of different lengths, early returns and nested branches") {
  check_against_scalar([] UFUNC(double x, double y) {
    float re = 0;
    float im = 0;
    for (int step = 0; step < 200; ++step) {
      if (re * re + im * im > 4) return step;
      im = 2 * std::exchange(re, re * re - im * im + static_cast<float>(2 * x - 1.5)) * im +
           static_cast<float>(y);
    }
    return -1;
  });
  check_against_scalar([] UFUNC(double x, double y) {
    int steps = 0;
    for (auto n = static_cast<u32>(1 + 1000 * x); n != 1; ++steps) {
      if (n % 2 == 0) {
        while (n % 4 == 0 && y < 0.7) n /= 2;
        n /= 2;
        continue;
      }
      if (steps > 200 * y) break;
      n = 3 * n + 1;
    }
    return steps;
  });
}

TEST_EVERYWHERE("loops of different lengths around vector math") {
  check_against_scalar(
      [] UFUNC(double x, double y) {
        double anomaly = 3;
        for (int step = 0; step < 50; ++step) {
          const double excess = anomaly - 0.9 * y * std::sin(anomaly) - 6 * x;
          if (std::abs(excess) < 1e-13) break;
          anomaly -= excess / (1 - 0.9 * y * std::cos(anomaly));
        }
        return anomaly;
      },
      1e-11);
  check_against_scalar(
      [] UFUNC(double x, double y) {
        float total = 0;
        for (int k = 1; k < 20 * x; ++k) total += std::atan2(static_cast<float>(y), static_cast<float>(k));
        return total;
      },
      1e-5);
}

TEST_EVERYWHERE("idle lanes read nothing through a wild index") {
  const std::vector<double> values{1, 2, 3, 4};
  check_against_scalar([&values] UFUNC(double x, double y) {
    const auto index = static_cast<std::size_t>(x < 0.5 ? 8 * x : 1e15 * x);
    double total = y;
    for (const double value : values) total = total * y + value;
    return index < values.size() ? values[index] * total / std::sqrt(total) : -total;
  });
}

TEST_EVERYWHERE("seeded random functions") {
#include "random_functions.inc"
}
