// Captures, globals, and functions that fail.
#include "against_scalar.hpp"

#include <cassert>
#include <numeric>
#include <optional>

using namespace ufunc::test;
using std::vector;

namespace {

int gain = 2;
const double root_of_three = std::sqrt(std::stod("3"));
const vector<int> primes{2, 3, 5, 7};

struct model {
  std::string name = "a name that no kernel reads, and that is too long to be stored in place";
  int k = 3;
  vector<int> weights{10, 20, 30};
  const int& offset;

  auto scaled() const {
    return ufunc::vectorize([this] UFUNC(int x) { return k * x; });
  }
  UFUNC int operator()(int i) const { return weights[static_cast<std::size_t>(i)] + offset; }
};

struct too_cold : std::domain_error {
  explicit too_cold(double degrees)
      : std::domain_error("below zero: " + std::to_string(degrees)), kelvin(degrees) {}
  double kelvin;
};

double speed_of_sound(double kelvin) {
  if (kelvin < 0) throw too_cold(kelvin);
  return 20 * std::sqrt(kelvin);
}

int depth_of(int n) { return n == 0 ? 0 : (depth_of(n - 1) * 3 + 1) % 1000; }  // NOLINT(misc-no-recursion)

}  // namespace

TEST_EVERYWHERE("a copy keeps its value, and references, members and globals are read at each call") {
  int copied = 1;
  int shared = 10;
  gain = 100;
  const auto sum = ufunc::vectorize([copied, &shared] UFUNC(int x) { return x + copied + shared + gain; });
  CHECK(sum(vector{0}).item() == 111);
  copied = 2, shared = 20, gain = 200;
  CHECK(sum(vector{0}).item() == 221);

  model object{.offset = shared};
  const auto scaled = object.scaled();
  CHECK(scaled(vector{1, 2}).to_vector() == vector{3, 6});
  object.k = 4;
  CHECK(scaled(vector{1, 2}).to_vector() == vector{4, 8});
  const auto either = ufunc::vectorize(
      [&copied, &shared] UFUNC(int x) { return *std::array{&copied, &shared}[static_cast<std::size_t>(x)]; });
  CHECK(either(vector{1, 0}).to_vector() == vector{20, 2});
}

TEST_EVERYWHERE("globals and statics that are set at run time have their values") {
  const auto constants = ufunc::vectorize([] UFUNC(double x) {
    static const double log_of_root = std::log(root_of_three);
    static const vector<double> steps{log_of_root, 2 * log_of_root};
    return x * root_of_three + steps[1] + primes.back();
  });
  CHECK(constants(vector{2.0}).item() == doctest::Approx(2 * std::sqrt(3) + std::log(3) + 7));
}

TEST_EVERYWHERE("vectors, spans and device spans are tables, also as members") {
  vector<int> table{1, 2, 3};
  const int offset = 1000;
  const model object{.offset = offset};
  const auto placed = here.put({100, 200, 300});
  const ufunc::device_span<const int> on_device(placed.data(), placed.size());
  const auto look_up = ufunc::vectorize(
      [&table, span = std::span(primes), fixed = std::span<const int, 2>(primes.data() + 2, 2), on_device]
      UFUNC(std::size_t i) {
        return std::accumulate(table.begin(), table.end(), span[i] + fixed[i % 2] + on_device[i]);
      });
  CHECK(look_up(ufunc::iota(3)).to_vector() == vector{113, 216, 316});
  table.assign(300'000, 0);
  table.back() = 1;
  CHECK(look_up(0).item() == 108);
  table.clear();
  CHECK(look_up(0).item() == 107);
  CHECK(ufunc::vectorize(object)(vector{2, 0}).to_vector() == vector{1030, 1010});

  std::array<int, 2000> large{};
  large[1999] = 5;
  CHECK(ufunc::vectorize([large] UFUNC(std::size_t i) { return large[i]; })(vector{1999, 0}).to_vector() ==
        vector{5, 0});
  if (ufunc::detail::gpu_backend() == nullptr) return;
  table = {0, 1, 2};
  CHECK_FAILS(ufunc::shape_error, "captured table 'table'", look_up(table, ufunc::out(table)));
}

TEST_EVERYWHERE("the caller catches the function's own exception, and the next call works") {
  const auto speed = ufunc::vectorize([] UFUNC(double kelvin) { return speed_of_sound(kelvin); });
  vector<double> kelvins(static_cast<std::size_t>(here.many()), 4);
  kelvins.back() = -7;
  CHECK_FAILS(too_cold, "below zero: -7", speed(kelvins));
  auto placed = here.put(kelvins);
  CHECK_FAILS(too_cold, "below zero: -7", ufunc::add.reduce(speed.lazy(placed)));
  CHECK_FAILS(too_cold, "below zero: -7", speed(placed.flip(0), ufunc::out(placed.flip(0))));
  CHECK_FAILS(too_cold, "below zero: -7", speed(kelvins, ufunc::out(kelvins)));
  CHECK(speed(vector{4.0, 9.0}).to_vector() == vector{40.0, 60.0});
  const auto unwrap =
      ufunc::vectorize([] UFUNC(int x) { return (x > 0 ? std::optional(x) : std::nullopt).value(); });
  CHECK_THROWS_AS(unwrap(vector{1, 0}), std::bad_optional_access);
}

TEST_EVERYWHERE("a failed assert is a kernel_error, and the CPU finishes a deep recursion") {
  const int assert_line = __LINE__ + 2;
  const auto checked = ufunc::vectorize([] UFUNC(int x) {
    assert(x != 13);
    return x;
  });
  const auto recursive = ufunc::vectorize([] UFUNC(int n) { return depth_of(n); });
  if (here.where.is_gpu()) {
    try {
      checked(ufunc::arange<int>(20, here.where).reshape({4, 5}).transpose());
      FAIL("nothing was thrown");
    } catch (const ufunc::kernel_error& failed) {
      CHECK(failed.line() == assert_line);
      CHECK(failed.element() == 3 * 4 + 2);
      CHECK(failed.file() == doctest::Contains("captures.cpp"));
      CHECK(failed.what() == doctest::Contains("x != 13"));
    }
    CHECK(recursive(vector{3, 5000}).to_vector() == vector{depth_of(3), depth_of(5000)});
    CHECK(ufunc::last_run().finished_on_cpu == 1);
    CHECK(ufunc::last_run().reason.c_str() == doctest::Contains("too deep"));
  }
  CHECK(checked(vector{1, 2}).to_vector() == vector{1, 2});
  CHECK(recursive(vector{3, 30}).to_vector() == vector{depth_of(3), depth_of(30)});
}

TEST_EVERYWHERE("an unmarked function with no kernel runs on the CPU, and says why") {
  const auto digits = ufunc::vectorize([](int x) { return x + std::snprintf(nullptr, 0, "%d", x); });
  ufunc::detail::settings().target = ufunc::automatic;
  CHECK(digits(here.put({5, 12})).to_vector() == vector{6, 14});
  CHECK(ufunc::last_run().place == ufunc::cpu);
  CHECK(ufunc::last_run().reason.c_str() == doctest::Contains("has no GPU kernel"));
  if (here.where.is_gpu()) CHECK_FAILS(ufunc::gpu_unavailable, "captures.cpp", digits(vector{1}, here.on()));
  ufunc::add(1, 2, here.on());
}
