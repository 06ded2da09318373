// `take`. Each type of source, index and output costs kernels, so the cases share a few.
#include <support/sides.hpp>

#include <climits>

using namespace ufunc::test;
using std::vector;
using ufunc::axis;
using ufunc::out;
using ufunc::shape_error;
using ufunc::take;

namespace {

// A view of random shape into `whole`, with its axes perhaps exchanged, reversed and stepped.
ufunc::view<const int> random_view(const ufunc::array<int>& whole, std::size_t rank, std::mt19937& bits) {
  ufunc::shape extents;
  std::int64_t size = 1;
  for (std::size_t k = 0; k < rank; ++k) {
    extents.push_back(bits() % 2 == 0 ? 4 * (1 + bits() % 3) : 1 + bits() % 7);
    size *= extents[k];
  }
  const std::int64_t first = bits() % 4 == 0 ? 1 : 0;
  auto part = whole.slice(0, first, first + size).reshape(extents);
  if (bits() % 4 == 0) part = part.transpose();
  for (std::int64_t k = 0; k < std::ssize(extents); ++k) {
    if (bits() % 5 == 0) part = part.slice(k, -1, ufunc::end, bits() % 2 == 0 ? -1 : -2);
  }
  return part;
}

vector<int> taken_by_loops(const vector<int>& items, const ufunc::shape& extents, std::size_t along,
                           const vector<int>& indices) {
  std::int64_t row = 1;
  for (std::size_t k = along + 1; k < extents.size(); ++k) row *= extents[k];
  const std::int64_t rows = extents[along];
  vector<int> taken;
  for (auto plane = items.begin(); plane != items.end(); plane += rows * row) {
    for (const int index : indices)
      taken.insert(taken.end(), plane + (index + rows) % rows * row,
                   plane + ((index + rows) % rows + 1) * row);
  }
  return taken;
}

}  // namespace

TEST_EVERYWHERE("take agrees with plain loops for any strides, axis, rank of indices and mix of places") {
  std::mt19937 bits(7);
  const auto values = random_values<int>(2000, -1e9, 1e9);
  const std::array sources{here.put(values), ufunc::to(ufunc::cpu, values)};
  for (unsigned trial = 0; trial < 120; ++trial) {
    CAPTURE(trial);
    const auto source = random_view(sources[bits() % 2], 1 + bits() % 3, bits);
    const std::size_t along = bits() % source.shape().size();
    const auto rows = static_cast<double>(source.shape()[along]);
    const auto pool = ufunc::to(bits() % 2 == 0 ? here.where : ufunc::cpu,
                                random_values<int>(200, -rows - 0.99, rows - 0.01, trial));
    const auto indices = random_view(pool, bits() % 3, bits);
    const auto expected = taken_by_loops(source.to_vector(), source.shape(), along, indices.to_vector());
    const auto taken = take(source, indices, axis(along), here.on());
    CHECK(taken.to_vector() == expected);
    REQUIRE(taken.shape().size() == source.shape().size() - 1 + indices.shape().size());
    CHECK(std::equal(indices.shape().begin(), indices.shape().end(), taken.shape().begin() + along));

    auto whole = ufunc::zeros_like(taken, bits() % 2 == 0 ? here.where : ufunc::cpu);
    const auto target = !whole.shape().empty() && bits() % 3 == 0 ? whole.flip(-1) : ufunc::view(whole);
    take(source, indices, out(target), axis(std::int64_t(along) - std::ssize(source.shape())), here.on());
    CHECK(target.to_vector() == expected);
  }
}

TEST_EVERYWHERE("take shares many indices among threads, and its result stays beside the data") {
  const auto values = random_values<int>(1200, -1e9, 1e9);
  const auto source = here.put(values);
  for (const std::int64_t width : {1, 3, 12}) {
    const auto indices = random_values<int>(here.many() / width, -100.99, 99.99);
    const auto rows = source.slice(0, 0, 100 * width).reshape({100, width});
    const auto taken = take(rows, indices);
    CHECK(taken.place() == here.where);
    CHECK(taken.to_vector() == taken_by_loops(rows.to_vector(), rows.shape(), 0, indices));
  }
}

TEST_EVERYWHERE("a bad index or shape in take is an error that leaves the output alone") {
  const auto source = here.put({0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  for (const ufunc::shape& extents : {ufunc::shape{12}, {3, 4}, {4, 3}}) {
    const int rows = static_cast<int>(extents[0]);
    for (const int bad : {rows, -rows - 1, INT_MIN}) {
      vector indices(3000, 1);
      auto target = take(source.reshape(extents), indices);
      const auto before = target.to_vector();
      indices.assign(indices.size(), 0);
      indices[2900] = bad;
      const std::string words =
          "take: index " + std::to_string(bad) + " is out of range on axis 0 of shape " + to_string(extents);
      CHECK_FAILS(shape_error, words.c_str(), take(source.reshape(extents), here.put(indices)));
      CHECK_FAILS(shape_error, words.c_str(), take(source.reshape(extents), here.put(indices), out(target)));
      CHECK_FAILS(shape_error, words.c_str(), take(source.reshape(extents), indices, out(target)));
      CHECK(target.to_vector() == before);
    }
  }
  const vector one{1};
  const auto nothing = source.slice(0, 0, 0);
  CHECK_FAILS(shape_error, "index 1 is out of range", take(nothing, one));
  CHECK_FAILS(shape_error, "index 1 is out of range", take(nothing.reshape({1, 0}), one));
  CHECK_FAILS(shape_error, "no axis 1", take(source, one, axis(1)));
  CHECK_FAILS(shape_error, "no axis 0", take(source.select(0, 0), one));
  CHECK_FAILS(shape_error, "one axis", take(source.reshape({3, 4}), one, axis(0, 1)));
  CHECK_FAILS(shape_error, "the output has shape (2)", take(source, one, out(here.put({0, 0}))));
  CHECK(take(nothing.reshape({0, 5}), vector<int>{}).shape() == ufunc::shape{0, 5});
  CHECK(take(source, one).item() == 1);
}

TEST_EVERYWHERE("take may write over its source or its indices") {
  const std::int64_t count = here.many() / 12 * 12;
  const auto values = random_values<int>(count, 0, static_cast<double>(count) / 4);
  for (const std::int64_t width : {1, 4}) {
    auto items = here.put(values);
    const auto rows = items.reshape({-1, width});
    const auto indices = items.slice(0, 0, count / width);
    const auto expected = taken_by_loops(values, rows.shape(), 0, indices.to_vector());
    take(rows, indices, out(rows));
    CHECK(items.to_vector() == expected);
  }
}

TEST_EVERYWHERE("take computes a lazy source only where it is taken, beyond 2^32 elements too") {
  struct entry {
    std::int64_t position;
    short column;
    bool operator==(const entry&) const = default;
  };
  constexpr std::int64_t rows = std::int64_t{1} << 40;
  const auto make =
      ufunc::vectorize([] UFUNC(std::int64_t position, short column) { return entry{position, column}; });
  const auto source = make.lazy(ufunc::iota(2 * rows).reshape({rows, 2}), here.put<short>({7, 8}));
  const auto doubled = ufunc::vectorize([] UFUNC(std::uint64_t half) { return 2 * half; });
  const auto at = [&](std::uint64_t half) { return take(source, doubled.lazy(here.put({half}))); };
  CHECK_FAILS(shape_error, "index 18446744073709551614 is out of range", at(~std::uint64_t{0}));
  const bool is_right = at(rows / 2 - 1).to_vector() == vector<entry>{{2 * rows - 4, 7}, {2 * rows - 3, 8}};
  CHECK(is_right);
}
