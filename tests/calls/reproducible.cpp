// A result's bits depend on neither the side, the instruction set, nor the way in which a function is
// reached.
#include <support/sides.hpp>

#include <algorithm>
#include <bit>
#include <complex>
#include <memory>
#include <numeric>
#include <random>

using namespace ufunc::test;
using std::vector;

namespace {

// One call for each element, so that no two share a vector.
template <class Ufunc, class T>
auto one_by_one(const Ufunc& function, const vector<T>& values) {
  return tabulate(std::ssize(values), [&](std::size_t i) {
    return function(std::span(values).subspan(i, 1), ufunc::on(ufunc::cpu)).to_vector()[0];
  });
}

template <class Ufunc, class T>
void check_same_bits(const side& here, const Ufunc& function, const vector<T>& values) {
  const auto expected = one_by_one(function, values);
  const bool are_same = function(values, here.on()).to_vector() == expected;
  CHECK(are_same);
}

double tangled(double x) { return std::exp(std::sin(x)) * std::log1p(x * x) + std::pow(x, 2.3); }

struct curve {
  virtual ~curve() = default;
  virtual double at(double x) const = 0;
};

struct tangled_curve : curve {
  double at(double x) const override { return tangled(x); }
};

double tangled_after(int depth, double x) {
  return depth == 0 ? tangled(x) : std::max(tangled_after(depth - 1, x), tangled_after(depth / 2, x));
}

}  // namespace

TEST_EVERYWHERE("a reproducible map gives the bits of the CPU's scalar code") {
  const auto mixed = ufunc::vectorize(
      [] UFUNC(auto x) {
        int exponent = 0;
        return std::erfc(x) * std::cos(x * 1000) + std::cbrt(std::tgamma(x)) + std::atan2(x, std::log(3.0F)) +
               std::pow(x, 2) + std::pow(x, 0.5F) + std::pow(10.0F, x) +
               std::frexp(x, &exponent) * static_cast<float>(exponent);
      },
      ufunc::reproducible);
  check_same_bits(here, mixed, random_values<float>(1003, 0.01, 9));
  check_same_bits(here, mixed, random_values<double>(1003, 0.01, 9));
}

TEST_EVERYWHERE("a short call gives the bits of a long one, whatever its length") {
  const auto angle = ufunc::vectorize([] UFUNC(float x) { return std::atan2(x, 3.0F); }, ufunc::reproducible);
  const vector values = random_values<float>(70, -9, 9);
  const vector expected = one_by_one(angle, values);
  for (std::size_t count = 1; count <= values.size(); ++count) {
    const vector found = angle(std::span(values).first(count), here.on()).to_vector();
    CHECK(std::ranges::equal(found, std::span(expected).first(count)));
  }
}

TEST_EVERYWHERE("the distributions of <random> are reproducible") {
  const auto draw = ufunc::vectorize(
      [] UFUNC(unsigned position) {
        ufunc::philox bits(7, position);
        std::minstd_rand other_bits(position + 1);
        const double first = std::normal_distribution<double>()(bits);
        return first + std::exponential_distribution<double>()(other_bits);
      },
      ufunc::reproducible);
  check_same_bits(here, draw, tabulate(503, [](auto i) { return static_cast<unsigned>(i); }));
}

TEST_EVERYWHERE("complex functions are reproducible") {
  const auto mixed = ufunc::vectorize(
      [] UFUNC(double x) {
        const std::complex z(x, 1 - x);
        return std::exp(z) / std::log(z) + std::pow(z, z) * std::tanh(z) + std::abs(z);
      },
      ufunc::reproducible);
  check_same_bits(here, mixed, random_values<double>(1003, -3, 3));
}

TEST_EVERYWHERE("math has the same bits behind a virtual call, a pointer and recursion") {
  const vector values = random_values<double>(503, 0.1, 20);
  const vector expected = one_by_one(ufunc::vectorize<tangled>(), values);
  const vector sines = one_by_one(ufunc::vectorize([](double x) { return std::sin(x); }), values);
  const std::unique_ptr<const curve> shape = std::make_unique<tangled_curve>();
  double (*const sine)(double) = values.empty() ? &::cos : &::sin;
  const auto results = [&](const auto& function) {
    return ufunc::vectorize(function, ufunc::reproducible)(values, here.on()).to_vector();
  };
  CHECK(results([&] UFUNC(double x) { return shape->at(x); }) == expected);
  CHECK(results([=] UFUNC(double x) { return sine(x); }) == sines);
  CHECK(results([] UFUNC(double x) { return tangled_after(static_cast<int>(x) % 4, x); }) == expected);
}

TEST_EVERYWHERE("a constant argument gives the bits that a variable one does") {
  const auto of_variable =
      ufunc::vectorize([] UFUNC(float x) { return std::array{std::tan(x), std::pow(x, x), std::lgamma(x)}; });
  const auto of_constant = ufunc::vectorize(
      [] UFUNC(float /*x*/) { return std::array{std::tan(3.3F), std::pow(3.3F, 3.3F), std::lgamma(3.3F)}; },
      ufunc::reproducible);
  const vector values(40, 3.3F);
  if (ufunc::detail::isa_name(ufunc::detail::widest_isa()) == std::string_view("sse2"))
    SKIP("a constant is worked out with fused multiply-adds");
  const auto expected = one_by_one(of_variable, values);
  const bool are_same = of_constant(values, here.on()).to_vector() == expected;
  CHECK(are_same);
}

TEST_EVERYWHERE("a sum of a reproducible function is the same on every side") {
  const auto function = ufunc::vectorize<tangled>(ufunc::reproducible, ufunc::frozen);
  const vector values = random_values<double>(here.many(), 0.1, 20);
  const double expected = ufunc::add.reduce(function(values, ufunc::on(ufunc::cpu)), ufunc::on(ufunc::cpu));
  CHECK(ufunc::add.reduce(function.lazy(values), here.on()) == expected);
}

TEST_EVERYWHERE("a reproducible function keeps the order even of std::reduce") {
  constexpr std::size_t width = 777;
  const auto total = [] UFUNC(std::span<const float> row) { return std::reduce(row.begin(), row.end()); };
  const vector values = random_values<float>(9 * width, -1, 1);
  const vector expected =
      tabulate(9, [&](std::size_t row) { return total(std::span(values).subspan(row * width, width)); });
  CHECK(ufunc::vectorize(total, ufunc::reproducible)(here.put(values).reshape({9, width}), here.on())
            .to_vector() == expected);
}

TEST_EVERYWHERE("fmin and fmax take -0 to be below 0, and pass over NaN") {
  const auto signs = ufunc::vectorize([] UFUNC(auto x, auto y) {
    const decltype(x) zero = 0;
    unsigned found = 0;
    for (const auto next : {std::fmin(x, y), std::fmax(x, y), std::fmin(x, zero), std::fmax(x, zero),
                            std::fmin(x, -zero), std::fmax(x, -zero)})
      found = 16 * found + (std::isnan(next) ? 15 : std::signbit(next));
    return found;
  });
  const auto check = [&]<class T>(T zero) {
    const T nan = std::numeric_limits<T>::quiet_NaN();
    const auto repeated = [](const auto& pattern) {
      return tabulate(99, [&](std::size_t i) { return pattern[i % pattern.size()]; });
    };
    CHECK(signs(repeated(vector{zero, -zero, -zero, nan, -zero}),
                repeated(vector{-zero, zero, -zero, -zero, nan}), here.on())
              .to_vector() == repeated(vector{0x100010U, 0x101011U, 0x111011U, 0x110011U, 0x111011U}));
  };
  check(0.0F);
  check(0.0);
}

TEST_EVERYWHERE("jn and yn take negative orders") {
  const auto both = ufunc::vectorize([] UFUNC(int order, double x) {
    return std::array{::jn(order, x), ::yn(order, x), double{::jnf(order, static_cast<float>(x))},
                      double{::ynf(order, static_cast<float>(x))}};
  });
  const vector orders{-3, -2, -1, 0, 1, 2, 3};
  const auto results = both(orders, 2.5, here.on()).to_vector();
  for (std::size_t i = 0; i < orders.size(); ++i) {
    for (std::size_t k = 0; k < 4; ++k)
      CHECK(results[i][k] ==
            doctest::Approx(k % 2 == 0 ? ::jn(orders[i], 2.5) : ::yn(orders[i], 2.5)).epsilon(1e-5));
  }
}
