// Overlap, and random views against plain index loops.
#include <support/sides.hpp>

#include <algorithm>
#include <numeric>

using namespace ufunc::test;
using std::vector;
using ufunc::out;
using ufunc::shape;

namespace {

const auto subtract = ufunc::vectorize([] UFUNC(int a, int b) { return a - b; });

// A view, and what it should be: the position in its buffer of each element, in row-major order.
struct modelled_view {
  ufunc::view<int> view;
  vector<std::size_t> positions;
};

// Cuts a view of shape `wanted` from the buffer, with random steps, flips, order of axes and broadcasting.
modelled_view random_view(ufunc::array<int>& buffer, const vector<std::int64_t>& wanted, bool may_broadcast,
                          std::mt19937& bits) {
  const auto draw = [&](std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<unsigned>(count));
  };
  const std::size_t rank = wanted.size();
  vector<std::int64_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (draw(2) == 0) std::shuffle(order.begin(), order.end(), bits);
  const bool is_plain = draw(3) == 0;
  vector<std::int64_t> extents(rank);
  vector<std::int64_t> steps(rank);
  vector<std::int64_t> margins(rank);
  vector<std::int64_t> stored(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    extents[axis] = may_broadcast && draw(4) == 0 ? 1 : wanted[axis];
    steps[axis] = is_plain ? 1 : std::array{1, 1, 2, -1}[static_cast<std::size_t>(draw(4))];
    margins[axis] = is_plain ? 0 : draw(2);
    stored[static_cast<std::size_t>(order[axis])] = extents[axis] * std::abs(steps[axis]) + margins[axis];
  }
  const std::int64_t start = draw(2) == 0 ? 0 : draw(9);
  const std::int64_t size = std::accumulate(stored.begin(), stored.end(), std::int64_t{1}, std::multiplies{});
  modelled_view made{buffer.slice(0, start, start + size).reshape(stored).transpose(order),
                     {static_cast<std::size_t>(start)}};
  for (std::size_t axis = 0; axis < rank; ++axis) {
    made.view =
        made.view.slice(static_cast<std::int64_t>(axis), margins[axis], ufunc::end, std::abs(steps[axis]));
    if (steps[axis] < 0) made.view = made.view.flip(static_cast<std::int64_t>(axis));
    const std::int64_t stride =
        std::accumulate(stored.begin() + order[axis] + 1, stored.end(), std::int64_t{1}, std::multiplies{});
    vector<std::size_t> longer;
    for (const std::size_t outer : made.positions) {
      for (std::int64_t i = 0; i < wanted[axis]; ++i) {
        const std::int64_t own = extents[axis] == 1 ? 0 : i;
        longer.push_back(outer + static_cast<std::size_t>(
                                     stride * (margins[axis] + (steps[axis] < 0 ? extents[axis] - 1 - own
                                                                                : own * steps[axis]))));
      }
    }
    made.positions = longer;
  }
  return made;
}

vector<std::int64_t> random_shape(std::mt19937& bits, std::int64_t most_elements) {
  constexpr std::array<std::int64_t, 12> extents{1, 2, 3, 3, 4, 5, 8, 17, 32, 64, 131, 300};
  vector<std::int64_t> wanted;
  for (std::int64_t size = 1; wanted.size() < 4 && (wanted.empty() || bits() % 5 != 0);) {
    const std::int64_t extent = extents[bits() % extents.size()];
    if ((size *= extent) > most_elements) break;
    wanted.push_back(extent);
  }
  return wanted;
}

}  // namespace

TEST_EVERYWHERE("inputs are read before overlapping outputs are written") {
  auto d = here.put({1, 4, 9, 16});
  subtract(d.slice(0, 1), d.slice(0, 0, -1), out(d.slice(0, 1)));
  CHECK(d.to_vector() == vector{1, 3, 5, 7});
  auto x = ufunc::arange<int>(here.many(), here.where);
  ufunc::add(x, x.flip(0), out(x));
  CHECK(x.to_vector() == vector(x.size(), static_cast<int>(x.size()) - 1));
  auto a = here.put({2, 4, 6, 8}).reshape({2, 2});
  ufunc::vectorize([] UFUNC(int p, int q) { return p / q; })(a, a.select(0, 0), out(a));
  CHECK(a.to_vector() == vector{1, 1, 3, 2});
  vector on_host{1, 4, 9, 16};
  subtract(std::span(on_host).last(3), std::span(on_host).first(3), out(std::span(on_host).last(3)));
  CHECK(on_host == vector{1, 3, 5, 7});
}

TEST_EVERYWHERE("a pitched matrix is updated and its padding is not") {
  auto buffer = ufunc::arange<double>(22, here.where);
  const ufunc::view matrix(buffer.data() + 1, {3, 5}, {7, 1});
  ufunc::multiply(matrix, 2, out(matrix));
  CHECK(buffer.to_vector() == tabulate(22, [](std::size_t i) {
          return static_cast<double>(i > 0 && (i - 1) % 7 < 5 ? 2 * i : i);
        }));
}

TEST_EVERYWHERE("a transposed operand of any size is tiled rightly") {
  for (const auto& [rows, columns] : {std::pair<std::size_t, std::size_t>{256, 320}, {301, 227}, {9, 8000}}) {
    const auto count = static_cast<std::int64_t>(rows * columns);
    const auto a = ufunc::arange<int>(count, here.where);
    const auto expected = tabulate(count, [&](std::size_t i) {
      return static_cast<int>(i) - static_cast<int>(i % columns * rows + i / columns);
    });
    CHECK(subtract(a.reshape({rows, columns}), a.reshape({columns, rows}).transpose()).to_vector() ==
          expected);
  }
}

TEST_EVERYWHERE("random slices, flips, transposes and overlaps match index loops") {
  std::mt19937 bits(2024);
  for (int round = 0; round < (here.is_emulated ? 120 : 400); ++round) {
    const vector<std::int64_t> wanted =
        random_shape(bits, round % 10 == 0 && !here.is_emulated ? 400'000 : 3000);
    const std::int64_t room = std::accumulate(wanted.begin(), wanted.end(), std::int64_t{1},
                                              [](auto n, auto extent) { return n * (2 * extent + 1); }) +
                              9;
    const std::array<vector<int>, 2> before{random_values<int>(room, -1000, 1000, 1),
                                            random_values<int>(room, -1000, 1000, 2)};
    // One buffer may stay on the host, to be staged.
    std::array buffers{here.put(before[0]), ufunc::to(bits() % 2 == 0 ? ufunc::cpu : here.where, before[1])};
    const std::array<std::size_t, 3> chosen{bits() % 2, bits() % 2, bits() % 2};
    const modelled_view result = random_view(buffers[chosen[2]], wanted, false, bits);
    const modelled_view a = random_view(buffers[chosen[0]], wanted, true, bits);
    const bool is_in_place = chosen[1] == chosen[2] && bits() % 2 == 0;
    const modelled_view b = is_in_place ? result : random_view(buffers[chosen[1]], wanted, true, bits);
    const bool is_masked = round % 3 == 0;
    CAPTURE(round);
    REQUIRE(result.view.to_vector() == tabulate(std::ssize(result.positions), [&](std::size_t i) {
              return before[chosen[2]][result.positions[i]];
            }));

    std::array expected = before;
    for (std::size_t i = 0; i < result.positions.size(); ++i) {
      const int left = before[chosen[0]][a.positions[i]];
      if (!is_masked || left > 0)
        expected[chosen[2]][result.positions[i]] = left - before[chosen[1]][b.positions[i]];
    }
    if (is_masked) {
      subtract(a.view, b.view, out(result.view), ufunc::where(ufunc::maximum.lazy(a.view, 0)));
    } else {
      subtract(a.view, b.view, out(result.view));
    }
    REQUIRE(buffers[0].to_vector() == expected[0]);
    REQUIRE(buffers[1].to_vector() == expected[1]);
  }
}

TEST_EVERYWHERE("random views fold in order on any axes") {
  // An affine map modulo 2^32 in each half: composing them is associative, and far from commutative.
  const auto compose = [] UFUNC(std::uint64_t f, std::uint64_t g) {
    const auto scale = static_cast<std::uint32_t>(g >> 32);
    return std::uint64_t{static_cast<std::uint32_t>(f >> 32) * scale} << 32 |
           (static_cast<std::uint32_t>(f) * scale + static_cast<std::uint32_t>(g));
  };
  const auto lift = [] UFUNC(int x) {
    return std::uint64_t{static_cast<std::uint32_t>(2 * x + 1)} << 32 | static_cast<std::uint32_t>(x * x + 3);
  };
  std::mt19937 bits(7);
  for (int round = 0; round < (here.is_emulated ? 60 : 250); ++round) {
    const vector<std::int64_t> wanted = random_shape(bits, round % 5 == 0 ? here.many() / 2 : 3000);
    const std::int64_t room = std::accumulate(wanted.begin(), wanted.end(), std::int64_t{1},
                                              [](auto n, auto extent) { return n * (2 * extent + 1); }) +
                              9;
    const auto values = random_values<int>(room, -1000, 1000);
    auto buffer = ufunc::to(round % 4 == 0 ? ufunc::cpu : here.where, values);
    const modelled_view source = random_view(buffer, wanted, false, bits);
    const bool is_scan = round % 2 == 0;
    vector<std::int64_t> axes{static_cast<std::int64_t>(bits() % wanted.size())};
    for (std::int64_t axis = 0; !is_scan && axis < std::ssize(wanted); ++axis) {
      if (axis != axes[0] && bits() % 2 == 0) axes.push_back(axis);
    }

    vector<std::uint64_t> totals;
    vector<std::uint64_t> running;
    for (std::size_t i = 0; i < source.positions.size(); ++i) {
      std::size_t line = 0;
      std::size_t stride = source.positions.size();
      for (std::size_t axis = 0; axis < wanted.size(); ++axis) {
        const auto extent = static_cast<std::size_t>(wanted[axis]);
        stride /= extent;
        if (std::ranges::count(axes, axis) == 0) line = line * extent + i / stride % extent;
      }
      if (line >= totals.size()) totals.resize(line + 1, std::uint64_t{1} << 32);
      running.push_back(totals[line] = compose(totals[line], lift(values[source.positions[i]])));
    }
    CAPTURE(round);
    const auto lifted = ufunc::vectorize(lift).lazy(source.view);
    if (is_scan) {
      REQUIRE(ufunc::vectorize(compose).accumulate(lifted, ufunc::axis(axes)).to_vector() == running);
    } else {
      REQUIRE(ufunc::vectorize(compose).reduce(lifted, ufunc::axis(axes)).to_vector() == totals);
    }
  }
}
