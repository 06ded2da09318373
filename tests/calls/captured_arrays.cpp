// Arrays and views that a function captures.
#include <support/sides.hpp>

#include <numeric>

using namespace ufunc::test;
using std::vector;

TEST_EVERYWHERE("a captured array or view is read wherever it lives") {
  const auto cube = ufunc::arange<int>(24, ufunc::automatic);
  const auto turned = cube.reshape({2, 3, 4}).transpose({2, 0, 1}).flip(0);
  const auto read = ufunc::vectorize([&cube, turned] UFUNC(int i) {
    const auto position = static_cast<std::size_t>(i);
    return std::array{
        cube[position] + cube.data()[i] + cube.item(i) + std::accumulate(cube.begin(), cube.end(), 0),
        turned[position], turned(i % 4, -1, 2) + turned.item(0, 0, i % 3),
        static_cast<int>(turned.size()) + static_cast<int>(turned.shape()[1])};
  });
  using row = std::array<int, 4>;
  const vector<row> expected{{276, 3, 23 + 3, 26}, {297, 6, 20 + 7, 26}};
  CHECK(read(vector{0, 7}, ufunc::on(ufunc::cpu)).to_vector() == expected);
  CHECK(read(vector{0, 7}).to_vector() == expected);
  CHECK_FAILS(ufunc::error, "to_vector()", cube[0]);
  CHECK_FAILS(ufunc::error, "to_vector()", turned[0]);
  const auto checked = ufunc::vectorize([&] UFUNC(int i) { return cube(i); });
  CHECK_FAILS(ufunc::shape_error, "index 24 is out of range", checked(vector{24}));

  const vector<ufunc::array<int>> tables{here.put({1, 2}), ufunc::to(ufunc::cpu, vector{3, 4})};
  const auto pick = ufunc::vectorize([&] UFUNC(std::size_t i) { return tables[i % 2][i % 4 / 2]; });
  CHECK(ufunc::add.reduce(pick.lazy(ufunc::iota(here.many() / 4 * 4)), ufunc::on(ufunc::cpu)) ==
        here.many() / 4 * 10);
  CHECK(pick(ufunc::iota(4)).to_vector() == vector{1, 3, 2, 4});
}

TEST_EVERYWHERE("a captured array may be destroyed as soon as the call returns") {
  const auto indices = ufunc::arange<int>(here.many(), here.where);
  const auto doubled = [&] {
    const auto table = ufunc::add(indices, indices);
    return ufunc::vectorize([&] UFUNC(std::size_t i) { return table[i]; })(indices);
  }();
  const auto overwritten = ufunc::full({here.many()}, -1, here.where);
  CHECK(ufunc::add.reduce(doubled) == here.many() * (here.many() - 1));
}
