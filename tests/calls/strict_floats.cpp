// This file is built with -frounding-math and -ftrapping-math. It must get kernels, and its results must
// follow the caller's rounding mode.
#include <support/sides.hpp>

#include <cfenv>

using namespace ufunc::test;
using std::vector;

namespace {

class rounding_scope {
 public:
  explicit rounding_scope(int mode) { std::fesetround(mode); }
  rounding_scope(const rounding_scope&) = delete;
  rounding_scope& operator=(const rounding_scope&) = delete;
  ~rounding_scope() { std::fesetround(FE_TONEAREST); }
};

// In plain code the compiler would work the third out, and drop the negations.
UFUNC double mixed(double x, int k) {
#pragma STDC FENV_ACCESS ON
  const auto narrow = static_cast<float>(x * x);
  const double product = -(-x * k);
  return (x < 2 ? std::sqrt(x) : std::nearbyint(x)) + std::fma(product, 1.0 / 3, narrow) +
         static_cast<double>(std::lrint(x) + static_cast<unsigned>(x)) * std::floor(x);
}

const auto mix = ufunc::vectorize<mixed>();
const vector values = random_values<double>(5003, 0, 4);

vector<double> by_plain_loop() {
  return tabulate(std::ssize(values), [](std::size_t i) { return mixed(values[i], 7); });
}

}  // namespace

TEST_EVERYWHERE("strict code gives the bits of a plain loop") {
  CHECK(mix(values, 7, here.on()).to_vector() == by_plain_loop());
  CHECK(ufunc::add.reduce(vector(1000, 0.25F), here.on()) == 250);
}

TEST_CASE("strict code follows each rounding mode") {
  const vector nearest = by_plain_loop();
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    const rounding_scope scope(mode);
    const vector expected = by_plain_loop();
    REQUIRE(expected != nearest);
    CHECK(mix(values, 7, ufunc::on(ufunc::cpu)).to_vector() == expected);
  }
}

TEST_EVERYWHERE("strict code is kept from a GPU in another rounding mode") {
  if (here.where.is_gpu()) {
    const auto placed = here.put(values);
    const rounding_scope scope(FE_UPWARD);
    CHECK_FAILS(ufunc::gpu_unavailable, "rounding mode", mix(values, 7, here.on()));
    ufunc::detail::settings().target = ufunc::automatic;
    CHECK(mix(placed, 7).to_vector() == by_plain_loop());
  }
  mix(values, 7, here.on());
}

TEST_CASE("a strict function may change the rounding mode itself") {
  const auto width = ufunc::vectorize([](double x) {
    std::fesetround(FE_UPWARD);
    const double above = 1 / x;
    std::fesetround(FE_DOWNWARD);
    const double below = 1 / x;
    std::fesetround(FE_TONEAREST);
    return above - below;
  });
  CHECK(width(vector(100, 3.0), ufunc::on(ufunc::cpu)).to_vector() == vector(100, 0x1p-54));
}
