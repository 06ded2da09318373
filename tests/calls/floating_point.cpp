// The caller's rounding mode, flags and traps hold for all of a call's elements, on whichever thread.
#include <support/child_process.hpp>
#include <support/sides.hpp>

#include <algorithm>
#include <cfenv>
#include <functional>

using namespace ufunc::test;
using std::vector;

namespace {

constexpr int usual_traps = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW;

class environment_scope {
 public:
  environment_scope() { std::fegetenv(&before_); }
  environment_scope(const environment_scope&) = delete;
  environment_scope& operator=(const environment_scope&) = delete;
  ~environment_scope() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_{};
};

double (*volatile const inverse_in_long_double)(double) = [](double x) {
  return static_cast<double>(1.0L / x);
};

const auto on_cpu = ufunc::on(ufunc::cpu);
const auto inverse = ufunc::vectorize([](double x) { return 1 / x; });

}  // namespace

TEST_CASE("every thread rounds long double as the caller does") {
  const auto third = ufunc::vectorize([](double x) { return inverse_in_long_double(x); });
  const vector threes(1 << 21, 3.0);
  REQUIRE(third(threes, on_cpu).to_vector() == vector(threes.size(), 0x1.5555555555555p-2));
  const environment_scope scope;
  std::fesetround(FE_UPWARD);
  CHECK(third(threes, on_cpu).to_vector() == vector(threes.size(), 0x1.5555555555556p-2));
}

TEST_CASE("the caller gets the flags that any element raises, and no others") {
  vector values(1 << 22, 2.0);
  const environment_scope scope;
  for (std::size_t turn = 0; turn < 16; ++turn) {
    const std::size_t zero_at = values.size() - 1 - turn * (values.size() / 16);
    for (const double value : {0.0, 2.0}) {
      values[zero_at] = value;
      std::feclearexcept(FE_ALL_EXCEPT);
      inverse(values, on_cpu);
      CHECK(std::fetestexcept(usual_traps) == (value == 0 ? FE_DIVBYZERO : 0));
    }
  }
}

TEST_EVERYWHERE("an element that is left out does not trap") {
  const vector values = tabulate(here.many(), [](std::size_t i) { return i % 5 == 2 ? 0.0 : 4.0; });
  const auto is_chosen = ufunc::vectorize([] UFUNC(double x) { return x != 0; })(values, here.on());
  const vector expected = tabulate(here.many(), [](std::size_t i) { return i % 5 == 2 ? 0.0 : 0.25; });
  const environment_scope scope;
  feenableexcept(here.is_emulated ? 0 : usual_traps);
  vector results(values.size(), 0.0);
  inverse(values, ufunc::out(results), ufunc::where(is_chosen), here.on());
  CHECK(results == expected);
  CHECK(ufunc::add.reduce(inverse.lazy(values), ufunc::where(is_chosen), here.on()) ==
        0.25 * static_cast<double>(std::ranges::count(values, 4.0)));
}

// Without the tool, the user's compiler decides what becomes of a guard, as it does in a plain loop.
#ifdef UFUNC_COMPILED_BY_UFUNCC
TEST_EVERYWHERE("what a guard protects does not trap") {
  const auto guarded = [] UFUNC(float x) {
    float sum = x != 0 ? 3 / x + 1 : 0;
    if (x >= 0 && x < 1e9F) sum += std::sqrt(x) + static_cast<float>(static_cast<int>(x));
    if (x < 50 && x > -50) sum += x * x * x;
    for (int step = 0; step < 3; ++step) sum += x != 0 && step > 0 ? 1 / x : 0;
    return x > 0 ? sum + std::log2(x) : sum;
  };
  const vector values = tabulate(
      here.many(), [](std::size_t i) { return std::array{4.0F, 0.0F, -2.0F, 0x1p100F, 1.0F}[i % 5]; });
  const vector expected = tabulate(here.many(), [&](std::size_t i) { return guarded(values[i]); });
  const environment_scope scope;
  feenableexcept(here.is_emulated ? 0 : usual_traps);
  CHECK(ufunc::vectorize(guarded)(values, here.on()).to_vector() == expected);
  CHECK(ufunc::maximum.reduce(ufunc::vectorize(guarded).lazy(values), here.on()) ==
        std::ranges::max(expected));
}

TEST_CASE("math functions give their usual bits with traps on, and in every rounding mode") {
  const std::function<double(double)> hidden = [](double x) { return std::tanh(x); };
  const auto waves = ufunc::vectorize([&](double x) {
    return std::array{std::sin(x), std::exp(-std::abs(x)), std::pow(std::abs(x), 1.7), hidden(x),
                      std::copysign(1.0, std::fmin(0 * std::abs(x), -0.0))};
  });
  vector values = random_values<double>(1000, -50, 50);
  values.insert(values.end(), {0, 1e100, -1e-100, 800});
  const auto results = [&] { return waves(values, on_cpu).to_vector(); };
  const auto usual = results();
  const environment_scope scope;
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST}) {
    std::fesetround(mode);
    if (mode == FE_TONEAREST) feenableexcept(usual_traps);
    const bool are_same = results() == usual;
    CHECK(are_same);
    CHECK(std::fegetround() == mode);
  }
}

TEST_CASE("a function may change the rounding mode around its own math") {
  const auto downwards = ufunc::vectorize([](std::span<const double> row, std::span<double> made) {
    std::fesetround(FE_DOWNWARD);
    for (std::size_t k = 0; k < row.size(); ++k) made[k] = std::cos(row[k]);
    std::fesetround(FE_TONEAREST);
  });
  const vector values = random_values<double>(1000, -50, 50);
  vector made = values;
  downwards(ufunc::view(values).reshape({10, 100}), ufunc::view(made).reshape({10, 100}), on_cpu);
  double worst = 0;
  for (std::size_t i = 0; i < values.size(); ++i)
    worst = std::max(worst, std::abs(made[i] - std::cos(values[i])));
  CHECK(worst < 1e-15);
}

TEST_CASE("a logarithm of a negative number traps") {
  if (const environment_scope scope; feenableexcept(FE_INVALID) < 0)
    SKIP("this processor has no floating-point traps");
  const int status = status_of_child([&] {
    static_cast<void>(std::signal(SIGFPE, [](int) { _exit(8); }));
    feenableexcept(FE_INVALID);
    return ufunc::vectorize([](double x) { return std::log(x); })(vector(64, -2.0), on_cpu).size() > 0;
  });
  CHECK(WEXITSTATUS(status) == 8);
}

TEST_CASE("a function that writes a global takes turns with traps on too") {
  static long zeros = 0;
  const auto counting = ufunc::vectorize([](double x) { return x != 0 ? 1 / x : (++zeros, 0); });
  const environment_scope scope;
  feenableexcept(usual_traps);
  counting(tabulate(1 << 20, [](std::size_t i) { return static_cast<double>(i % 2); }), on_cpu);
  CHECK(zeros == 1 << 19);
}
#endif

TEST_CASE("a division by zero that the function does make traps") {
  if (const environment_scope scope; feenableexcept(FE_DIVBYZERO) < 0)
    SKIP("this processor has no floating-point traps");
  for (const std::size_t count : {std::size_t{64}, std::size_t{1} << 22}) {
    const int status = status_of_child([&] {
      static_cast<void>(std::signal(SIGFPE, [](int) { _exit(8); }));
      vector values(count, 2.0);
      values[count - 3] = 0;
      feenableexcept(FE_DIVBYZERO);
      return inverse(values, on_cpu).size() > 0;
    });
    CHECK(WEXITSTATUS(status) == 8);
  }
}
