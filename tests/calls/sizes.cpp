// Arrays beyond the caches, and counts and offsets beyond 32 bits.
#include <support/sides.hpp>

#include <unistd.h>

#include <algorithm>

using namespace ufunc::test;
using std::vector;

namespace {

// Once for the CPU is enough, and emulated threads would take hours.
bool is_worth_running(const side& here) {
  return here.is_real_gpu() ||
         (here.where.is_cpu() && ufunc::detail::widest_isa() == ufunc::detail::machine_isa());
}

}  // namespace

TEST_EVERYWHERE("elements on both sides of 4 GiB are reached") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  if (here.where.is_cpu() && sysconf(_SC_PHYS_PAGES) < (std::int64_t{8} << 30) / sysconf(_SC_PAGESIZE))
    SKIP("too little memory");
  constexpr std::int64_t count = (1 << 30) + 1024;
  auto a = ufunc::zeros<int>({count}, here.where);
  ufunc::add(a, 1, ufunc::out(a));
  CHECK(ufunc::minimum.reduce(a) == 1);
  ufunc::add(a.flip(0), ufunc::iota(count), ufunc::out(a.flip(0)));
  CHECK(a.item(0) == count);
  CHECK(a.item(-1) == 1);
  CHECK(ufunc::add.reduce(a) == count * (count + 1) / 2);
  CHECK(a.reshape({2, -1}).transpose().slice(0, 0, 2).to_vector() ==
        vector<int>{count, count / 2, count - 1, count / 2 - 1});

  const ufunc::view bytes(reinterpret_cast<std::uint8_t*>(a.data()), {4 * count});
  const auto is_last =
      ufunc::vectorize([] UFUNC(std::int64_t i) { return static_cast<std::uint8_t>(i == 4 * count - 3); });
  is_last(ufunc::index(0), ufunc::out(bytes));
  CHECK(ufunc::argmax(bytes) == 4 * count - 3);
}

TEST_EVERYWHERE("results that are streamed past the caches land in their places, at any alignment") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  using triple = std::array<int, 3>;
  constexpr std::size_t count = 3'000'017;
  const auto spread = ufunc::vectorize(
      [] UFUNC(int i) { return std::tuple{triple{i, -i, 2}, i + 0.5, static_cast<char>(i)}; });
  const auto numbers = tabulate(count, [](std::size_t i) { return static_cast<int>(i); });
  for (const auto& [first, second] : {std::pair<std::size_t, std::size_t>{0, 0}, {3, 3}, {5, 2}}) {
    vector<triple> triples(count + 8, triple{7, 7, 7});
    vector<double> halves(count + 8, 7);
    vector<char> bytes(count);
    spread(numbers, ufunc::out(std::span(triples).subspan(first, count),
                               std::span(halves).subspan(second, count), bytes));
    std::size_t wrong = 0;
    for (const int i : numbers) {
      const auto at = static_cast<std::size_t>(i);
      wrong += triples[first + at] == triple{i, -i, 2} && halves[second + at] == i + 0.5 &&
                       bytes[at] == static_cast<char>(i)
                   ? 0
                   : 1;
    }
    CHECK(wrong == 0);
    CHECK(triples[first + count] == triple{7, 7, 7});
    CHECK(halves[second + count] == 7);
  }
}

TEST_EVERYWHERE("large transposes land in their places, whatever the rows' alignment") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  const auto check = [&]<class T>(T border, std::int64_t height, std::int64_t width, std::int64_t margin) {
    const auto source = ufunc::arange<T>(height * width);
    auto whole = ufunc::full({height, width + margin}, border);
    ufunc::copy(source.reshape({width, height}).transpose(), ufunc::out(whole.slice(1, margin)));
    std::int64_t wrong = 0;
    const T* next = whole.data();
    for (std::int64_t row = 0; row < height; ++row) {
      for (std::int64_t column = -margin; column < width; ++column)
        wrong += *next++ == (column < 0 ? border : static_cast<T>(column * height + row)) ? 0 : 1;
    }
    CHECK(wrong == 0);
  };
  check(-1, 2903, 2901, 2);
  check(-1, 131'075, 64, 0);
  check(-1.0, 2051, 2049, 1);
}

TEST_EVERYWHERE("2^25 float ones sum exactly down a column") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  const auto ones = ufunc::full({1 << 25, 2}, 1.0F, here.where);
  CHECK(ufunc::add.reduce(ones, ufunc::axis(0)).to_vector() == vector<float>{33554432, 33554432});
  CHECK(ufunc::add.accumulate(ones).item(-1, 1) == 33554432);
}

TEST_EVERYWHERE("folds down the columns of host tables that take several trips to the GPU") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  constexpr std::int64_t count = 15'000'000;
  const auto fractions = random_values<float>(count, 0, 1);
  const auto numbers = random_values<int>(count, -100, 100);
  for (const ufunc::shape& extents :
       {ufunc::shape{1, count / 16, 16}, {1, count / 7, 7}, {1, count / 5003, 5003}, {2, count / 24, 12}}) {
    CAPTURE(extents);
    const std::int64_t rows = extents[1];
    const std::int64_t width = extents[2];
    const vector<std::int64_t> offsets{0, 3, 3, rows - 100, rows};
    vector<std::int64_t> running(static_cast<std::size_t>(extents[0] * rows * width));
    vector<std::int64_t> parts(static_cast<std::size_t>(extents[0] * 4 * width));
    vector<std::int64_t> peaks(static_cast<std::size_t>(extents[0] * width));
    const ufunc::view table(numbers.data(), extents);
    const ufunc::view reals(fractions.data(), extents);
    for (std::int64_t at = 0; at < std::ssize(running); ++at) {
      const std::int64_t page = at / width / rows;
      const std::int64_t row = at / width % rows;
      const std::int64_t part = std::ranges::upper_bound(offsets, row) - offsets.begin() - 1;
      running.data()[at] = numbers.data()[at] + (row > 0 ? running.data()[at - width] : 0);
      parts.data()[(page * 4 + part) * width + at % width] += numbers.data()[at];
      std::int64_t& peak = peaks.data()[page * width + at % width];
      if (fractions.data()[at] > fractions.data()[at + (peak - row) * width]) peak = row;
    }
    const auto down = ufunc::axis(1);
    const auto on_cpu = ufunc::add.reduce(reals, down, ufunc::on(ufunc::cpu)).to_vector();
    CHECK(ufunc::add.reduce(reals, down, here.on()).to_vector() == on_cpu);
    CHECK(ufunc::add.accumulate(table, down, here.on()).to_vector() == running);
    CHECK(ufunc::add.reduce_segments(table, offsets, down, here.on()).to_vector() == parts);
    CHECK(ufunc::argmax(reals, down, here.on()).to_vector() == peaks);
  }
}

TEST_EVERYWHERE("an element that throws is found far down a column of a host table") {
  if (!is_worth_running(here)) SKIP("another side covers it");
  auto table = ufunc::zeros<int>({1'000'000, 16});
  table(900'001, 5) = 42;
  const auto checked = ufunc::vectorize([] UFUNC(int v) {
    if (v != 0) throw std::out_of_range(std::to_string(v));
    return v;
  });
  CHECK_FAILS(std::out_of_range, "42", ufunc::add.reduce(checked.lazy(table), ufunc::axis(0), here.on()));
  CHECK_FAILS(std::out_of_range, "42", ufunc::add.accumulate(checked.lazy(table), here.on()));
  table(900'001, 5) = 0;
  CHECK(ufunc::add.reduce(checked.lazy(table), ufunc::axis(0), here.on()).to_vector() ==
        vector<std::int64_t>(16));
}
