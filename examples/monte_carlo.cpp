// Prices European and Asian calls by Monte Carlo, with the distributions of <random> inside the kernel.
#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

struct market {
  double spot = 100;
  double rate = 0.03;
  double volatility = 0.25;
  int months = 12;
};

// Each path has a stream of its own, so the result does not depend on where or in what order paths run.
double discounted_payoff(const market& given, std::int64_t path, double strike, bool is_asian) {
  ufunc::philox bits(2024, static_cast<std::uint64_t>(path));
  std::normal_distribution<double> log_return((given.rate - given.volatility * given.volatility / 2) / 12,
                                              given.volatility / std::sqrt(12));
  double price = given.spot;
  double total = 0;
  for (int month = 0; month < given.months; ++month) total += price *= std::exp(log_return(bits));
  return std::exp(-given.rate * given.months / 12) *
         std::max((is_asian ? total / given.months : price) - strike, 0.0);
}

double black_scholes(const market& given, double strike) {
  const double years = given.months / 12.0;
  const double spread = given.volatility * std::sqrt(years);
  const double d1 = (std::log(given.spot / strike) + given.rate * years) / spread + spread / 2;
  const auto below = [](double z) { return std::erfc(-z / std::sqrt(2)) / 2; };
  return given.spot * below(d1) - strike * std::exp(-given.rate * years) * below(d1 - spread);
}

int main() {
  constexpr std::int64_t paths = 500'000;
  const market given;
  const auto payoff = ufunc::vectorize([&given] UFUNC(std::int64_t path, double strike, bool is_asian) {
    return discounted_payoff(given, path, strike, is_asian) / paths;
  });
  const std::vector<double> strikes{90, 100, 110};
  const auto column = ufunc::to(ufunc::automatic, strikes).reshape({-1, 1});
  const auto european =
      ufunc::add.reduce(payoff.lazy(ufunc::iota(paths), column, false), ufunc::axis(1)).to_vector();
  const auto asian =
      ufunc::add.reduce(payoff.lazy(ufunc::iota(paths), column, true), ufunc::axis(1)).to_vector();

  std::printf("%ld paths on %s\nstrike  European  (exact)   Asian\n", paths,
              to_string(ufunc::last_run().place).c_str());
  bool is_close = true;
  for (std::size_t i = 0; i < strikes.size(); ++i) {
    const double exact = black_scholes(given, strikes[i]);
    std::printf("%6.0f %9.3f %8.3f %7.3f\n", strikes[i], european[i], exact, asian[i]);
    is_close &= std::abs(european[i] - exact) < 0.1;
  }
  return is_close ? 0 : 1;
}
