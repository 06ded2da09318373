// NumPy's validation sets, by the NumPy Developers, if they are beside the checkout or in UFUNC_TEST_DATA.
#include <support/sides.hpp>

#include <bit>
#include <fstream>

using namespace ufunc::test;

namespace {

std::string data_folder() {
  const char* given = std::getenv("UFUNC_TEST_DATA");
  return std::string(given != nullptr ? given : "../shared/data") + "/numpy-validation/";
}

// Rises by 1 from each value to the next.
template <class Bits>
Bits rank_of(Bits bits) {
  constexpr Bits sign = Bits{1} << (8 * sizeof(Bits) - 1);
  return (bits & sign) != 0 ? sign - (bits & ~sign) : sign + bits;
}

template <class T, class Bits, class Function>
void check_precision(const std::string& name, const Function& function) {
  std::ifstream file(data_folder() + "umath-validation-set-" + name + ".csv");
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
  const std::vector<T> results = ufunc::vectorize(function)(inputs).to_vector();
  Bits worst = 0;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (std::isnan(expected[i]) && std::isnan(results[i])) continue;
    const Bits got = rank_of(std::bit_cast<Bits>(results[i]));
    const Bits wanted = rank_of(std::bit_cast<Bits>(expected[i]));
    worst = std::max(worst, got > wanted ? got - wanted : wanted - got);
  }
  CAPTURE(name);
  CHECK(worst <= 4);
}

}  // namespace

TEST_EVERYWHERE("math functions are within 4 ULP, special values included") {
  if (!std::ifstream(data_folder() + "LICENSE.txt")) SKIP("NumPy's validation sets are not here");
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
