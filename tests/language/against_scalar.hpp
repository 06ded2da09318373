// Compares a ufunc of two doubles with a plain loop over the same function.
#pragma once

#include <support/sides.hpp>

namespace ufunc::test {

// The arguments are in (0, 1). The tolerance is relative to the larger of 1 and the expected value.
template <class Function>
void check_against_scalar(const Function& function, double tolerance = 0) {
  constexpr std::int64_t count = 301;
  const auto x = random_values<double>(count, 0.001, 0.999, 1);
  const auto y = random_values<double>(count, 0.001, 0.999, 2);
  const auto results = vectorize(function)(x, y).to_vector();
  double worst = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto expected = static_cast<double>(function(x[i], y[i]));
    const double error =
        std::abs(static_cast<double>(results[i]) - expected) / std::max(1.0, std::abs(expected));
    if (!(error <= worst)) worst = std::isnan(error) ? INFINITY : error;
  }
  CHECK(worst <= tolerance);
}

}  // namespace ufunc::test
