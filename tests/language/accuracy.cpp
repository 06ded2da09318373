// The math functions' errors. The validation sets are by the NumPy Developers, and come from NumPy's wheel,
// which ctest unpacks in the build folder. On another machine, set UFUNC_TEST_DATA to the folder
// _core/tests/data of its NumPy.
#include <support/sides.hpp>

#include <bit>
#include <cfenv>
#include <fstream>

using namespace ufunc::test;

namespace {

const char* given_folder() { return std::getenv("UFUNC_TEST_DATA"); }

std::string validation_set(const std::string& name) {
  const std::string folder = given_folder() != nullptr ? given_folder() : UFUNC_VALIDATION_SETS;
  return folder + "/umath-validation-set-" + name + ".csv";
}

// Rises by 1 from each value to the next.
template <class Bits>
Bits rank_of(Bits bits) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  return (bits & sign) != 0 ? sign - (bits & ~sign) : sign + bits;
}

// In ULP.
template <class Bits, class T>
Bits worst_error(const std::vector<T>& results, const std::vector<T>& expected) {
  Bits worst = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (std::isnan(expected[i]) != std::isnan(results[i])) return ~Bits{0};
    if (std::isnan(expected[i])) continue;
    const Bits got = rank_of(std::bit_cast<Bits>(results[i]));
    const Bits wanted = rank_of(std::bit_cast<Bits>(expected[i]));
    worst = std::max(worst, got > wanted ? got - wanted : wanted - got);
  }
  return worst;
}

template <class T, class Bits, class Function>
void check_precision(const std::string& name, const Function& function) {
  const std::string path = validation_set(name);
  CAPTURE(path);
  std::ifstream file(path);
  std::vector<T> inputs;
  std::vector<T> expected;
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(sizeof(T) == 4 ? "np.float32," : "np.float64,")) continue;
    const std::size_t input_at = line.find(',') + 1;
    inputs.push_back(std::bit_cast<T>(static_cast<Bits>(std::stoull(line.substr(input_at), nullptr, 16))));
    expected.push_back(std::bit_cast<T>(
        static_cast<Bits>(std::stoull(line.substr(line.find(',', input_at) + 1), nullptr, 16))));
  }
  REQUIRE(inputs.size() > 50);
  CHECK(worst_error<Bits>(ufunc::vectorize(function)(inputs).to_vector(), expected) <= 4);
}

}  // namespace

TEST_EVERYWHERE("math functions are within 4 ULP, special values included") {
  if (given_folder() == nullptr && !std::ifstream(validation_set("sin")))
    SKIP("NumPy's validation sets are not here; run this through ctest, or set UFUNC_TEST_DATA");
  const auto check = [](const std::string& name, const auto& function) {
    check_precision<float, std::uint32_t>(name, function);
    check_precision<double, std::uint64_t>(name, function);
  };
  check("arctan", [] UFUNC(auto x) { return std::atan(x); });
  check("cbrt", [] UFUNC(auto x) { return std::cbrt(x); });
  check("cos", [] UFUNC(auto x) { return std::cos(x); });
  check("exp", [] UFUNC(auto x) { return std::exp(x); });
  check("log", [] UFUNC(auto x) { return std::log(x); });
  check("log1p", [] UFUNC(auto x) { return std::log1p(x); });
  check("sin", [] UFUNC(auto x) { return std::sin(x); });
  check("tanh", [] UFUNC(auto x) { return std::tanh(x); });
}

TEST_EVERYWHERE("erfc of floats is within 4 ULP of the double one, down to the subnormals") {
  std::vector<float> inputs = random_values<float>(here.many(), -5, 11);
  const std::vector<float> edges{0.0F, -0.0F, INFINITY, -INFINITY, 10.1F, 3e38F, -3e38F, 1e-40F};
  inputs.insert(inputs.end(), edges.begin(), edges.end());
  inputs.push_back(NAN);
  const auto tail = ufunc::vectorize([] UFUNC(float x) { return std::erfc(x); });
  const auto expected = tabulate(
      std::ssize(inputs), [&](std::size_t i) { return static_cast<float>(std::erfc(double{inputs[i]})); });
  CHECK(worst_error<std::uint32_t>(tail(inputs).to_vector(), expected) <= 4);
  CHECK(tail(edges).to_vector() == std::vector<float>{1, 1, 0, 2, 0, 0, 2, 1});
}

TEST_EVERYWHERE("atan2 of floats is within 3 ULP of the double one, and has its special values") {
  using limits = std::numeric_limits<float>;
  std::vector<float> ys = random_values<float>(here.many(), -1, 1, 1);
  std::vector<float> xs = random_values<float>(here.many(), -1, 1, 2);
  std::mt19937 bits(3);
  for (std::size_t i = 0; i < ys.size(); i += 4) {
    ys[i] = std::bit_cast<float>(static_cast<std::uint32_t>(bits()));
    xs[i] = std::bit_cast<float>(static_cast<std::uint32_t>(bits()));
  }
  const std::array edges{0.0F,          limits::denorm_min(), limits::min(),      1.0F,
                         limits::max(), limits::infinity(),   limits::quiet_NaN()};
  for (std::size_t k = 0; k < 4 * edges.size() * edges.size(); ++k) {
    ys.push_back(std::copysign(edges[k / 4 % edges.size()], k % 2 == 0 ? 1.0F : -1.0F));
    xs.push_back(std::copysign(edges[k / 4 / edges.size()], k % 4 < 2 ? 1.0F : -1.0F));
  }
  const auto angle = ufunc::vectorize([] UFUNC(float y, float x) { return std::atan2(y, x); });
  const std::vector<float> results = angle(ys, xs).to_vector();
  const auto expected = tabulate(std::ssize(ys), [&](std::size_t i) {
    return static_cast<float>(std::atan2(double{ys[i]}, double{xs[i]}));
  });
  CHECK(worst_error<std::uint32_t>(results, expected) <= 3);
  const auto signs = [](const std::vector<float>& values) {
    return tabulate(std::ssize(values),
                    [&](std::size_t i) { return !std::isnan(values[i]) && std::signbit(values[i]); });
  };
  CHECK(signs(results) == signs(expected));

  if (here.where.is_gpu()) return;
  const std::vector<float> undividable{0, -0.0F, limits::infinity()};
  std::feclearexcept(FE_ALL_EXCEPT);
  angle.outer(undividable, undividable);
  CHECK(std::fetestexcept(FE_INVALID | FE_DIVBYZERO) == 0);
}
