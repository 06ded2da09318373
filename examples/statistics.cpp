// Minimum, maximum, mean and variance in one pass, and a weighted histogram.
#include <ufunc/ufunc.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>

struct summary {
  double count, mean, squares;  // `squares` is the sum of squared differences from the mean
  float least, greatest;
};

UFUNC inline summary summarise(float x) { return {1, x, 0, x, x}; }

// Chan, Golub and LeVeque's update, which is associative and does not cancel.
UFUNC inline summary merge(summary a, summary b) {
  const double count = a.count + b.count;
  const double gap = b.mean - a.mean;
  const double share = b.count / count;
  return {count, a.mean + gap * share, a.squares + b.squares + gap * gap * a.count * share,
          std::min(a.least, b.least), std::max(a.greatest, b.greatest)};
}

int main() {
  constexpr int count = 4'000'000;
  constexpr int bins = 12;
  const auto draw = ufunc::vectorize([] UFUNC(std::uint64_t i) {
    ufunc::philox bits(1, i);
    return std::normal_distribution<float>(1000, 2)(bits);
  });
  const auto samples = ufunc::to(ufunc::automatic, draw.lazy(ufunc::iota(count)));

  const summary all = ufunc::vectorize<merge>().reduce(ufunc::vectorize<summarise>().lazy(samples));
  const double variance = all.squares / (all.count - 1);
  std::printf("on %s: from %.2f to %.2f, mean %.4f, variance %.4f\n",
              to_string(ufunc::last_run().place).c_str(), static_cast<double>(all.least),
              static_cast<double>(all.greatest), all.mean, variance);

  // Each sample weighs what it adds to the variance.
  const double width = static_cast<double>(all.greatest - all.least) / bins;
  const auto bin_of = ufunc::vectorize(
      [&] UFUNC(float x) { return std::min(bins - 1, static_cast<int>((x - all.least) / width)); });
  const auto weight_of =
      ufunc::vectorize([&] UFUNC(double x) { return (x - all.mean) * (x - all.mean) / all.squares; });
  auto shares = ufunc::zeros<double>({bins}, ufunc::automatic);
  ufunc::add.at(shares, bin_of.lazy(samples), weight_of.lazy(samples));

  double total = 0;
  for (int bin = 0; const double share : shares.to_vector()) {
    std::printf("%8.2f %s\n", all.least + width * bin++,
                std::string(static_cast<std::size_t>(200 * share), '#').c_str());
    total += share;
  }
  return std::abs(all.mean - 1000) < 0.01 && std::abs(variance - 4) < 0.02 && std::abs(total - 1) < 1e-9 ? 0
                                                                                                         : 1;
}
