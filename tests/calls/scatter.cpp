// `at`.
#include <support/sides.hpp>

#include <cfloat>

using namespace ufunc::test;
using std::vector;
using ufunc::add;
using ufunc::shape_error;

namespace {

// Applies `function` at random places, through ufunc and through a plain loop.
template <class T, class Function>
void check_against_loop(const side& here, std::int64_t bins, const Function& function) {
  const std::int64_t count = here.many() / 8;
  const auto indices =
      random_values<int>(count, -static_cast<double>(bins) + 0.01, static_cast<double>(bins) - 0.01);
  const auto values = random_values<int>(count, 0, 100, 2);
  vector<T> expected(static_cast<std::size_t>(bins));
  auto target = here.put(expected);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    T& element = expected[static_cast<std::size_t>((indices[i] + bins) % bins)];
    element = static_cast<T>(function(element, values[i]));
  }
  ufunc::vectorize(function).at(target, here.put(indices), values);
  CHECK(target.to_vector() == expected);
}

}  // namespace

TEST_EVERYWHERE("every repeat applies, negative indices wrap, and a bad one changes nothing") {
  auto a = here.put({0, 0, 0});
  add.at(a, {-1, 1, -1}, 1);
  CHECK(a.to_vector() == vector{0, 1, 2});
  CHECK_FAILS(shape_error, "index 3 is out of range", add.at(a, {0, 3}, 1));
  CHECK_FAILS(shape_error, "index -4 is out of range", add.at(a, here.put<std::int64_t>({0, -4}), 1));
  CHECK_FAILS(shape_error, "out of range", add.at(a, vector{~std::size_t{0}}, 1));
  CHECK_FAILS(shape_error, "cannot broadcast the values", add.at(a, {0, 1}, vector{1, 2, 3}));
  CHECK(a.to_vector() == vector{0, 1, 2});
  vector on_host{1, 2, 0};
  add.at(on_host, on_host, on_host);
  CHECK(on_host == vector{1, 3, 2});
}

TEST_EVERYWHERE("rows take broadcast values, and the function may update in place") {
  auto table = ufunc::zeros<int>({2, 3}, here.where);
  add.at(table.transpose(), {2, 0, 2}, vector{1, 10});
  CHECK(table.to_vector() == vector{1, 0, 2, 10, 0, 20});
  ufunc::vectorize([] UFUNC(int& x) { x *= 2; }).at(table, {1, 1});
  CHECK(table.to_vector() == vector{1, 0, 2, 40, 0, 80});
}

TEST_EVERYWHERE("elements of any size are updated whole") {
  using three = std::array<std::uint8_t, 3>;
  using wide = std::array<std::int64_t, 3>;
  check_against_loop<std::uint8_t>(here, 37, [] UFUNC(std::uint8_t a, int b) { return a + b; });
  check_against_loop<double>(here, 1000, [] UFUNC(double a, int b) { return std::max<double>(a, b); });
  check_against_loop<three>(here, 301, [] UFUNC(three a, int b) {
    return three{static_cast<std::uint8_t>(a[0] + 1), static_cast<std::uint8_t>(a[1] ^ b), a[2]};
  });
  check_against_loop<wide>(
      here, 500, [] UFUNC(wide a, int b) { return wide{a[0] + 1, a[1] + b, a[2] + std::int64_t{b} * b}; });
}

TEST_EVERYWHERE("a histogram counts lazy bins, small or large, and keeps subnormals") {
  const auto samples = random_values<float>(here.many(), 0, 0.999);
  for (const int bins : {256, 50'000}) {
    const auto bin_of = [bins] UFUNC(float x) { return static_cast<int>(x * static_cast<float>(bins)); };
    vector<float> expected(static_cast<std::size_t>(bins));
    for (const float x : samples) expected[static_cast<std::size_t>(bin_of(x))] += FLT_TRUE_MIN;
    auto counts = ufunc::zeros<float>({bins}, here.where);
    add.at(counts, ufunc::vectorize(bin_of).lazy(here.put(samples)), FLT_TRUE_MIN);
    CHECK(counts.to_vector() == expected);
  }
}

TEST_EVERYWHERE("the last of very many updates are applied once, and checked like the first") {
  // The policy leaves this many for each multiprocessor to a launch of their own.
  const std::int64_t count = 4 * 16384 * (here.is_real_gpu() ? 200 : 2) + 5;
  auto indices = random_values<int>(count, 0, 9999.99);
  vector<int> expected(10'000);
  for (const int index : indices) ++expected[static_cast<std::size_t>(index)];
  auto counts = ufunc::zeros<int>({10'000}, here.where);
  add.at(counts, here.put(indices), 1);
  CHECK(counts.to_vector() == expected);
  indices.back() = 10'000;
  CHECK_FAILS(shape_error, "10000 is out of range", add.at(counts, here.put(indices), 1));
  CHECK(counts.to_vector() == expected);
}
