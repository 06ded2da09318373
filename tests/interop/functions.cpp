// ufunc::function, called from a file that ufuncc did not compile, across a shared library.
#include <support/sides.hpp>

#include "library.hpp"

#undef HAS_KERNELS
#define HAS_KERNELS (LIBRARY_HAS_KERNELS != 0)

using std::vector;
using ufunc::out;

TEST_EVERYWHERE("a function takes the operands and options of any ufunc") {
  const library loaded = load_library(2);
  const auto add = loaded.add;
  CHECK(add(here.put({1, 2}), 10).to_vector() == vector{11, 12});
  CHECK(add(vector<short>{1, 2}, ufunc::multiply.lazy(ufunc::iota(2), 5)).to_vector() == vector{1, 7});
  CHECK(add.outer(vector{1, 2}, vector{10, 20}).to_vector() == vector{11, 21, 12, 22});
  auto wide = here.put({-1.0, -1.0, -1.0});
  add(ufunc::index(0), vector{5, 5, 5}, out(wide), ufunc::where(vector{1, 0, 7}));
  CHECK(wide.to_vector() == vector{5.0, -1.0, 7.0});
  auto calls = here.put({0, 5});
  const auto [values, counts] = loaded.mixed(vector{1.0F, 2.0F}, std::array{3.0F, 1.0F}, calls);
  CHECK(values.to_vector() == vector{8.0F, 14.0F});
  CHECK(counts.to_vector() == calls.to_vector());
  CHECK(calls.to_vector() == vector{1, 6});
  CHECK_FAILS(ufunc::error, "is empty", library{}.add(1, 2));
}

TEST_EVERYWHERE("a function of R(R, R) has the methods") {
  const auto add = load_library(1).add;
  const auto table = here.put({1, 2, 3, 4}).reshape({2, 2});
  CHECK(add.reduce(table) == 10);
  CHECK(add.reduce(vector<int>{}) == 0);
  CHECK(
      add.reduce(table, ufunc::axis(1), ufunc::initial(100), ufunc::where(vector{false, true})).to_vector() ==
      vector{102, 104});
  CHECK(add.accumulate(table).to_vector() == vector{1, 2, 4, 6});
  CHECK(add.reduce_segments(ufunc::iota(4), {0, 3, 3}).to_vector() == vector{3, 0});
  CHECK(add.reduce(table, ufunc::initial(100), ufunc::in_order) == 110);
  CHECK(add.reduce_segments(ufunc::iota(4), {0, 3, 3}, ufunc::in_order).to_vector() == vector{3, 0});
  add.at(table, {1, -1}, 1);
  CHECK(table.to_vector() == vector{1, 2, 5, 6});
}

TEST_CASE("a function's span takes rows of another type, and std::arrays as rows or as items") {
  using pair = std::array<float, 2>;
  const vector<pair> pairs{{1, 2}, {3, 4}};
  const ufunc::function<float(std::span<const float>)> last =
      ufunc::vectorize([](std::span<const float> row) { return row.back(); });
  CHECK(last(vector{1.5, 2.5}).item() == 2.5F);
  CHECK(last(pairs).to_vector() == vector{2.0F, 4.0F});
  const ufunc::function<float(std::span<const pair>)> corner =
      ufunc::vectorize([](std::span<const pair> rows) { return rows.back()[0]; });
  CHECK(corner(pairs).item() == 3.0F);
}
