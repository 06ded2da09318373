// reduce, accumulate and the segmented folds.
#include <support/sides.hpp>

#include <numeric>

using namespace ufunc::test;
using std::vector;
using ufunc::add;
using ufunc::axis;
using ufunc::initial;
using ufunc::out;
using ufunc::shape;
using ufunc::shape_error;
using ufunc::where;

namespace {

struct matrix {
  std::uint32_t a, b, c, d;
  bool operator==(const matrix&) const = default;
};

// Padding would be all zeros, which none of the matrices here is.
UFUNC matrix product(matrix x, matrix y) {
  if ((x.a | x.b | x.c | x.d) == 0 || (y.a | y.b | y.c | y.d) == 0)
    throw std::logic_error("called on padding");
  return {x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d, x.c * y.a + x.d * y.c, x.c * y.b + x.d * y.d};
}

vector<matrix> random_matrices(std::int64_t count) {
  const auto steps = random_values<std::uint32_t>(count, 1, 100);
  return tabulate(count, [&](std::size_t i) { return matrix{steps[i], 1, 1, 0}; });
}

matrix product_of(const vector<matrix>& all, std::int64_t begin, std::int64_t end) {
  return std::accumulate(all.begin() + begin + 1, all.begin() + end, all[static_cast<std::size_t>(begin)],
                         product);
}

const auto products = ufunc::vectorize<product>();

}  // namespace

TEST_EVERYWHERE("a fold keeps its order, on both sides of every tile") {
  const vector<matrix> all = random_matrices(here.is_emulated ? 70'000 : (1 << 21) + 2049);
  vector<matrix> running(all.size());
  std::partial_sum(all.begin(), all.end(), running.begin(), product);
  const auto placed = here.put(all);
  vector<std::int64_t> counts{std::ssize(all)};
  for (const std::int64_t edge : {2, 8, 32, 256, 512, 2048, 4096, 65536})
    counts.insert(counts.end(), {edge - 1, edge, edge + 1});
  for (const std::int64_t count : counts) {
    CAPTURE(count);
    CHECK(products.reduce(placed.slice(0, 0, count)) == running[static_cast<std::size_t>(count - 1)]);
    CHECK(products.accumulate(placed.slice(0, 0, count)).to_vector() ==
          vector(running.begin(), running.begin() + count));
  }
  CHECK(products.reduce(all) == running.back());
  CHECK(products.accumulate(all).to_vector() == running);
  const auto numbers = ufunc::iota(100'001).slice(0, 1);
  CHECK(ufunc::vectorize([] UFUNC(int left, int) { return left; }).reduce(numbers) == 1);
  CHECK(ufunc::vectorize([] UFUNC(int, int right) { return right; }).reduce(numbers) == 100'000);
}

TEST_EVERYWHERE("wide rows fold in order, in whole bands and in the last one") {
  for (const auto& [rows, columns] :
       {std::pair{1, 1024}, {7, 1100}, {9, 3100}, {21, 1024}, {here.is_emulated ? 8 : 531, 1030}}) {
    const vector<matrix> all = random_matrices(std::int64_t{rows} * columns);
    vector<matrix> expected(all.begin(), all.begin() + columns);
    for (std::size_t i = expected.size(); i < all.size(); ++i)
      expected[i % expected.size()] = product(expected[i % expected.size()], all[i]);
    CHECK(products.reduce(here.put(all).reshape({rows, columns}), axis(0)).to_vector() == expected);
  }
}

TEST_EVERYWHERE("columns scan in order, whether their tiles look back or hand on") {
  for (const auto& [rows, columns] : {std::pair{600, 20},
                                      {300, 257},
                                      {here.is_emulated ? 70 : 1100, 2051},
                                      {here.is_emulated ? 1 : 70, 9000}}) {
    vector<matrix> all = random_matrices(std::int64_t{rows} * columns);
    const auto scanned = products.accumulate(here.put(all).reshape({rows, columns}));
    const auto width = static_cast<std::size_t>(columns);
    for (std::size_t i = width; i < all.size(); ++i) all[i] = product(all[i - width], all[i]);
    CHECK(scanned.to_vector() == all);
  }
}

TEST_EVERYWHERE("a float sum is the pairwise tree's, whatever the layout, the side or the threads") {
  auto level = random_values<float>(here.many(), -1, 3);
  const auto placed = here.put(level);
  auto interleaved = ufunc::empty<float>({here.many(), 3}, here.where);
  ufunc::copy(placed.reshape({-1, 1}), out(interleaved));
  for (; level.size() > 1; level.resize((level.size() + 1) / 2)) {
    for (std::size_t i = 0; i < level.size(); i += 2)
      level[i / 2] = i + 1 < level.size() ? level[i] + level[i + 1] : level[i];
  }
  CHECK(add.reduce(placed) == level[0]);
  CHECK(add.reduce(interleaved, axis(0)).to_vector() == vector(3, level[0]));

  const vector<float> scanned = add.accumulate(placed).to_vector();
  ufunc::detail::set_thread_count(5);
  CHECK(add.accumulate(placed).to_vector() == scanned);
  CHECK(scanned.back() == doctest::Approx(level[0]).epsilon(1e-5));
}

TEST_EVERYWHERE("a fold of nothing has the identity, the initial value, or no value") {
  const auto nothing = ufunc::empty<int>({0, 4}, here.where);
  CHECK(ufunc::maximum.reduce(nothing, axis(1)).shape() == shape{0});
  CHECK_FAILS(shape_error, "give ufunc::initial", ufunc::maximum.reduce(nothing, axis(0)));
  CHECK_FAILS(shape_error, "argmin or argmax: shape (0, 4) has no element", ufunc::argmin(nothing));
  CHECK_FAILS(shape_error, "leaves no element to choose",
              ufunc::argmin(here.put({1, 2}), where(vector{0, 0})));
  CHECK(ufunc::argmax(nothing, axis(1)).shape() == shape{0});
  CHECK(add.reduce(nothing, axis(0)).to_vector() == vector<std::int64_t>(4, 0));
  CHECK(ufunc::multiply.reduce(nothing) == 1);
  CHECK(ufunc::maximum.reduce(nothing, initial(-5)) == -5);
  CHECK(add.accumulate(nothing).shape() == shape{0, 4});
}

TEST_EVERYWHERE("axis, keepdims, initial, where and out") {
  const auto cube = ufunc::arange<int>(24, here.where).reshape({2, 3, 4});
  using sums = vector<std::int64_t>;
  const auto kept = add.reduce(cube, axis(0, -1), ufunc::keepdims);
  CHECK(kept.shape() == shape{1, 3, 1});
  CHECK(kept.to_vector() == sums{60, 92, 124});
  CHECK(add.reduce(cube, axis(1, 2), initial(1000), where(vector{1, 0, 0, 0})).to_vector() ==
        sums{1012, 1048});
  CHECK_FAILS(shape_error, "name one twice", add.reduce(cube, axis(0, -3)));
  CHECK_FAILS(shape_error, "no axis 3", add.accumulate(cube, axis(3)));

  auto square = here.put({1, 2, 3, 4}).reshape({2, 2});
  CHECK_FAILS(shape_error, "result's shape (2)", add.reduce(square, axis(0), out(square)));
  const auto first_row = here.put({1, 1, 0, 0}).reshape({2, 2});
  CHECK_FAILS(shape_error, "give ufunc::initial",
              ufunc::maximum.reduce(square, axis(1), where(first_row), out(square.select(0, 0))));
  CHECK(ufunc::maximum.reduce(square, where(first_row)) == 2);
  add.reduce(square, axis(1), out(square.select(0, 1)));
  CHECK(square.to_vector() == vector{1, 2, 3, 7});
  add.accumulate(square.flip(1), axis(1), initial(10), out(square));
  CHECK(square.to_vector() == vector{12, 13, 17, 20});
}

TEST_EVERYWHERE("the function's type is the fold's, and the ready-made sums are 64 bits wide") {
  const vector<std::int8_t> hundreds{100, 100, 100};
  CHECK(ufunc::vectorize([] UFUNC(int a, int b) { return a + b; }).accumulate(hundreds).to_vector() ==
        vector{100, 200, 300});
  CHECK(add.reduce(vector(3, 2'000'000'000)) == 6'000'000'000);
  CHECK(add.reduce(vector<bool>{true, false, true}) == 2);
}

TEST_EVERYWHERE("NaN wins at every position, and the first of equals does") {
  for (std::size_t position = 0; position < 67; position += here.is_emulated ? 6 : 1) {
    vector<float> ones(67, 1);
    ones[66] = ones[position] = NAN;
    CHECK(ufunc::argmax(ones) == position);
    ones[66] = position == 66 ? NAN : 1;
    CHECK(std::isnan(ufunc::maximum.reduce(ones)));
    CHECK(std::isnan(ufunc::minimum(ones, 0.0F).item(position)));
  }
  const auto table = here.put({3, 1, 1, 0, 5, 0}).reshape({2, 3});
  CHECK(ufunc::argmin(table) == 3);
  CHECK(ufunc::argmin(table.transpose()) == 1);
  CHECK(ufunc::argmin(table, axis(1)).to_vector() == vector<std::int64_t>{1, 0});
}

TEST_EVERYWHERE("a segmented scan works on flags and values") {
  struct flagged {
    bool starts;
    int value;
  };
  const auto flag = ufunc::vectorize([] UFUNC(std::int64_t i) { return flagged{i % 1000 == 0, 1}; });
  const auto join = ufunc::vectorize(
      [] UFUNC(flagged a, flagged b) { return b.starts ? b : flagged{a.starts, a.value + b.value}; });
  CHECK(join.accumulate(flag.lazy(ufunc::iota(here.many()))).field(&flagged::value).to_vector() ==
        tabulate(here.many(), [](std::size_t i) { return static_cast<int>(i % 1000 + 1); }));
}

TEST_EVERYWHERE("reduceat has NumPy's rules") {
  CHECK(add.reduceat(vector{1.0F, 2.0F, 4.0F, 8.0F}, {0, 2, 2, 1}).to_vector() == vector<float>{3, 4, 4, 14});
  CHECK(add.reduceat(vector{1e20F, 1.0F, 1.0F}, here.put({0, 1})).to_vector() == vector<float>{1e20F, 2});
  const auto table = ufunc::arange<float>(6, here.where).reshape({2, 3});
  CHECK(add.reduceat(table, {0, 2}, axis(1)).to_vector() == vector<float>{1, 2, 7, 5});
  CHECK(add.reduceat(table, {0}).to_vector() == vector<float>{3, 5, 7});
  CHECK_FAILS(shape_error, "offset 1 is 2", add.reduceat(table, here.put({0, 2})));
  CHECK_FAILS(shape_error, "offset 0 is -1", add.reduceat(table, {-1}));
}

TEST_EVERYWHERE("many segments of mixed lengths share warps") {
  std::mt19937 bits(4);
  vector<std::int64_t> offsets{0};
  while (offsets.size() < (here.is_emulated ? 3000 : 100'000))
    offsets.push_back(offsets.back() + 1 + static_cast<std::int64_t>(bits() % (bits() % 50 == 0 ? 700 : 50)));
  const vector<matrix> all = random_matrices(offsets.back());
  CHECK(products.reduce_segments(here.put(all), offsets).to_vector() ==
        tabulate(std::ssize(offsets) - 1,
                 [&](std::size_t i) { return product_of(all, offsets[i], offsets[i + 1]); }));
}

TEST_EVERYWHERE("segments may be empty, short or very long") {
  const vector<float> values{1, 2, 4};
  CHECK(add.reduce_segments(values, {0, 0, 2, 2, 3}).to_vector() == vector<float>{0, 3, 0, 4});
  CHECK(add.reduce_segments(vector<float>{}, {0, 0}).to_vector() == vector<float>{0});
  CHECK_FAILS(shape_error, "must not fall", add.reduce_segments(values, here.put({0, 2, 1})));
  const vector<matrix> all = random_matrices(here.is_emulated ? 30'000 : 3'500'000);
  CHECK_FAILS(shape_error, "segment 1 is empty", products.reduce_segments(all, here.put({0, 2, 2})));

  std::mt19937 bits(3);
  vector<std::int64_t> offsets{5};
  while (offsets.back() < std::ssize(all) / 8)
    offsets.push_back(offsets.back() + 1 + static_cast<std::int64_t>(bits() % (1U << bits() % 13)));
  offsets.insert(offsets.end(), {std::ssize(all) - 9, std::ssize(all)});
  const auto expected = tabulate(std::ssize(offsets) - 1,
                                 [&](std::size_t i) { return product_of(all, offsets[i], offsets[i + 1]); });
  CHECK(products.reduce_segments(here.put(all), here.put(offsets)).to_vector() == expected);
  CHECK(products.reduce_segments(all, offsets).to_vector() == expected);
  const auto columns = products.reduce_segments(
      ufunc::view(all).slice(0, 0, 9000).reshape({-1, 1}).broadcast_to({9000, 20}), {0, 7, 9000});
  CHECK(columns.select(1, 19).to_vector() == vector{product_of(all, 0, 7), product_of(all, 7, 9000)});
}

TEST_EVERYWHERE("segments of neighbouring rows fold apart, on both sides of each team's limit") {
  constexpr std::int64_t rows = 5;
  vector<std::int64_t> offsets{0};
  for (const std::int64_t length : {32, 33, 1, 512, 64, 65, 513, 1023, 200, 1024, 1025})
    offsets.push_back(offsets.back() + length);
  const vector<matrix> all = random_matrices(rows * offsets.back());
  const std::size_t count = offsets.size() - 1;
  const auto expected = tabulate(rows * static_cast<std::int64_t>(count), [&](std::size_t i) {
    const auto row = static_cast<std::int64_t>(i / count) * offsets.back();
    return product_of(all, row + offsets[i % count], row + offsets[i % count + 1]);
  });
  CHECK(products.reduce_segments(here.put(all).reshape({rows, -1}), offsets, axis(1)).to_vector() ==
        expected);
}
