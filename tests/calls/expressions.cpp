// Expressions in kernels. notation.cpp has what needs none: types, overloads and lifetimes.
#include <support/sides.hpp>
#include <ufunc/math.hpp>

#include <climits>
#include <functional>
#include <memory>

using namespace ufunc::test;
using std::vector;
using ufunc::axis;

namespace {

// Many expressions in one kernel.
constexpr auto side_by_side = ufunc::vectorize([](const auto&... values) {
  return std::array<std::int64_t, sizeof...(values)>{static_cast<std::int64_t>(values)...};
});

// These serve both arrays and numbers. The first has two mentions for each step.
template <int Steps>
auto chain(const auto& a, const auto& b, const auto& c, const auto& d, const auto& e) {
  if constexpr (Steps == 0) {
    return a + 1U;
  } else {
    return chain<Steps - 1>(c, d, e, a, b) * a - b;
  }
}

auto mixture(const auto& a, const auto& b, const auto& c, const auto& d) { return (a - b) * c + d * 0.1F; }

}  // namespace

TEST_EVERYWHERE("operators on integers are defined for all values") {
  vector a = random_values<int>(2000, -100, 100);
  vector b = random_values<int>(2000, -40, 40, 2);
  for (const int left : {INT_MIN, -7, -1, 0, 7, INT_MAX}) {
    for (const int right : {INT_MIN, -1, 0, 1, 31, 32, INT_MAX}) {
      a.push_back(left);
      b.push_back(right);
    }
  }
  const auto expected = tabulate(std::ssize(a), [&](std::size_t i) {
    const std::int64_t x = a[i];
    const std::int64_t y = b[i];
    const auto floor =
        y == 0 ? 0 : static_cast<std::int64_t>(std::floor(static_cast<double>(x) / static_cast<double>(y)));
    const bool shifts = y >= 0 && y < 32;
    return std::array<std::int64_t, 8>{static_cast<int>(x * y + 1),
                                       y == 0 ? 0 : x - floor * y,
                                       static_cast<int>(floor),
                                       shifts ? static_cast<int>(x << y) : 0,
                                       x >> (shifts ? y : 63),
                                       x < static_cast<unsigned>(y),
                                       static_cast<int>(x > 0 && y == 0 ? ~x : -y),
                                       static_cast<int>(std::abs(x))};
  });
  const auto x = here.put(a);
  const auto y = here.put(b);
  const auto results =
      side_by_side(x * y + 1, x % y, ufunc::floor_divide(x, y), x << y, x >> y,
                   x < ufunc::cast<unsigned>.lazy(y), ufunc::select(x > 0 && !y, ~x, -y), ufunc::abs(x));
  const bool are_right = results.to_vector() == expected;
  CHECK(are_right);
}

TEST_EVERYWHERE("whichever of an expression's arrays are the same, it has the plain loop's bits") {
  constexpr std::int64_t side = 45;
  const auto data = here.put(random_values<float>(2 * side * side, -4, 4)).reshape({2, side, side});
  // Some differ only in their strides, or in their shapes.
  const std::array<ufunc::view<const float>, 4> pool{
      data.select(0, 0), data.select(0, 1), data.select(0, 0).transpose(), data.select(0, 0).slice(0, 0, 1)};
  const auto plain =
      tabulate(4, [&](std::size_t k) { return pool[k].broadcast_to({side, side}).to_vector(); });
  auto result = ufunc::empty<float>({side, side}, here.where);
  for (unsigned pick = 0; pick < 256; pick += here.is_emulated ? 5 : 1) {
    CAPTURE(pick);
    const std::array<std::size_t, 4> k{pick % 4, pick / 4 % 4, pick / 16 % 4, pick / 64};
    ufunc::copy(mixture(pool[k[0]], pool[k[1]], pool[k[2]], pool[k[3]]), ufunc::out(result));
    CHECK(result.to_vector() == tabulate(side * side, [&](std::size_t i) {
            return mixture(plain[k[0]][i], plain[k[1]][i], plain[k[2]][i], plain[k[3]][i]);
          }));
  }
}

TEST_EVERYWHERE("an expression may name its arrays more often than a call has operands") {
  std::mt19937 bits(3);
  const auto plain =
      tabulate(5, [](std::size_t k) { return random_values<unsigned>(700, 0, 4e9, unsigned(k)); });
  const auto pool = tabulate(5, [&](std::size_t k) { return here.put(plain[k]); });
  for (unsigned trial = 0; trial < 20; ++trial) {
    CAPTURE(trial);
    const auto k = tabulate(5, [&](std::size_t own) { return trial == 0 ? own : bits() % (1 + trial % 5); });
    const auto result = ufunc::copy(chain<16>(pool[k[0]], pool[k[1]], pool[k[2]], pool[k[3]], pool[k[4]]));
    CHECK(result.to_vector() == tabulate(700, [&](std::size_t i) {
            return chain<16>(plain[k[0]][i], plain[k[1]][i], plain[k[2]][i], plain[k[3]][i], plain[k[4]][i]);
          }));
  }
}

TEST_EVERYWHERE("a parameter may refer to the element of an array that an expression repeats") {
  using reference = std::reference_wrapper<const float>;
  const auto passed_on = ufunc::vectorize([](reference item) { return item; });
  const auto next = ufunc::vectorize([](reference item) { return item.get() + 1; });
  const vector<float> plain = random_values<float>(5000, -4, 4);
  const auto x = here.put(plain);
  CHECK(ufunc::copy(next.lazy(passed_on.lazy(x)) * x + next.lazy(x * x)).to_vector() ==
        tabulate(5000, [&](std::size_t i) { return (plain[i] + 1) * plain[i] + (plain[i] * plain[i] + 1); }));
}

TEST_EVERYWHERE("in an expression, a promise does not cover what another function reads through a result") {
  const auto held = std::make_unique<int>(1);
  const vector<const int*> pointers{held.get()};
  const auto pick =
      ufunc::vectorize([&](int k) { return pointers[static_cast<std::size_t>(k)]; }, ufunc::frozen);
  const auto read = ufunc::vectorize([](const int* from) { return *from; });
  const auto x = here.put(vector<int>(5000));
  const auto sum = read.lazy(pick.lazy(x)) + x + x;
  for (*held = 1; *held < 4; ++*held) CHECK(ufunc::copy(sum).to_vector() == vector<int>(5000, *held));
}

TEST_EVERYWHERE("an assignment reads its operands before it writes") {
  constexpr std::size_t side = 150;
  const auto before = random_values<double>(side * side, -1, 1);
  auto whole = here.put(before);
  const auto a = whole.reshape({side, side});
  a += a.transpose();
  auto expected =
      tabulate(side * side, [&](std::size_t i) { return before[i] + before[i % side * side + i / side]; });
  CHECK(whole.to_vector() == expected);
  CHECK_FAILS(ufunc::shape_error, "must have the result's shape", a.select(0, 0) += a.transpose());
  a.slice(0, 1) += a.slice(0, 0, -1);
  for (std::size_t i = expected.size(); i-- > side;) expected[i] += expected[i - side];
  a += a.slice(0, 0);
  for (double& value : expected) value += value;
  CHECK(whole.to_vector() == expected);
}

TEST_EVERYWHERE("any, all and count_nonzero fold everything or an axis") {
  vector values(static_cast<std::size_t>(here.many() / 3 * 3), -0.0F);
  for (std::size_t i = 0; i < values.size(); i += 3) values[i] = 0.25F;
  values[values.size() - 2] = NAN;
  const auto table = here.put(values).reshape({-1, 3});
  const std::int64_t rows = table.shape()[0];
  CHECK(ufunc::any(table, axis(0)).to_vector() == vector{true, true, false});
  CHECK(ufunc::all(table, axis(0)).to_vector() == vector{true, false, false});
  CHECK(ufunc::count_nonzero(table, axis(0)).to_vector() == vector<std::int64_t>{rows, 1, 0});
  CHECK(!ufunc::any(table.slice(0, 0, 0)));
  CHECK(ufunc::all(table.slice(0, 0, 0)));
  CHECK(ufunc::any(table.select(1, 1), here.on()));
  CHECK(!ufunc::all(table));
  CHECK(ufunc::count_nonzero(table) == rows + 1);
}
