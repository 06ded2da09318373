// Memory that a call reaches in two ways: as an output and through a capture, or through two captures.
#include "against_plain_loop.hpp"

#include <algorithm>
#include <map>
#include <numeric>

using namespace ufunc::test;
using std::size_t;
using std::vector;

TEST_EVERYWHERE("a function sees an output as it was before the call") {
  NEED_KERNELS();
  vector<int> values(static_cast<size_t>(here.many()));
  std::iota(values.begin(), values.end(), 0);
  const vector<int> reversed(values.rbegin(), values.rend());
  const auto from_end = ufunc::vectorize([last = &values.back()] UFUNC(std::int64_t i) { return last[-i]; });
  from_end(ufunc::iota(here.many()), ufunc::out(values));
  CHECK(values == reversed);
}

TEST_EVERYWHERE("so it does through an object, a later row or another element") {
  NEED_KERNELS();
  std::array<int, 200> ring{};
  ufunc::vectorize([&] UFUNC(size_t i) { return ring[(i + 199) % 200] + 1; })(ufunc::iota(200),
                                                                              ufunc::out(ring));
  CHECK(std::ranges::count(ring, 1) == 200);

  vector values(200, 4);
  ufunc::vectorize([&first = values[0]] UFUNC(int x) { return x / first; })(values, ufunc::out(values));
  CHECK(values == vector(200, 1));

  vector rows(3, vector(200, 1));
  ufunc::vectorize([&] UFUNC(size_t row, size_t i) { return rows[row][(i + 199) % 200] + 1; })(
      2, ufunc::iota(200), ufunc::out(rows[2]));
  CHECK(rows[2] == vector(200, 2));

  struct cell {
    int value;
    const cell* before;
  };
  vector<cell> cells(200);
  for (size_t i = 0; i < 200; ++i) cells[i] = {1, &cells[(i + 199) % 200]};
  ufunc::vectorize([] UFUNC(cell & own) { own.value += own.before->value; })(cells);
  CHECK(std::ranges::count(cells, 2, &cell::value) == 200);
}

TEST_EVERYWHERE("an output may be a part of a captured array") {
  NEED_KERNELS();
  auto levels = ufunc::full({2, 50}, 1, here.where);
  const auto step = ufunc::vectorize([&] UFUNC(int i) { return levels(0, i) + levels(0, (i + 49) % 50); });
  step(ufunc::iota(50), ufunc::out(levels.select(0, 1)));
  step(ufunc::iota(50), ufunc::out(levels.select(0, 0)));
  CHECK(levels.to_vector() == vector(100, 2));
}

TEST_EVERYWHERE("a slice's data() leads to its neighbours") {
  const auto whole = ufunc::arange<int>(66, ufunc::gpu_status().available ? ufunc::gpu : ufunc::cpu);
  const auto around = ufunc::vectorize([inner = whole.slice(0, 1, 65)]
                                       UFUNC(int i) { return inner.data()[i - 1] + inner.data()[i + 1]; });
  CHECK(around(vector{0, 63}, here.on()).to_vector() == vector{2, 128});
}

TEST_EVERYWHERE("a promise does not cover what another function reads through a result") {
  int charge = 1;
  const std::map<int, const int*> by_name{{7, &charge}};
  const auto find =
      ufunc::vectorize([&] UFUNC(int name) { return by_name.find(name)->second; }, ufunc::frozen);
  const auto read = ufunc::vectorize([] UFUNC(const int* found) { return *found; });
  for (; charge < 4; ++charge) CHECK(read(find.lazy(vector{7})).item() == charge);
}

TEST_EVERYWHERE("a frozen function may read the same bytes as a member and as a table") {
  struct model {
    std::int64_t size;
    double weights[1024];
  };
  const auto held = std::make_unique<model>();
  std::iota(std::begin(held->weights), std::end(held->weights), 0);
  check_against_plain_loop(
      here,
      [&whole = *held, items = std::span<const double>(held->weights)]
      UFUNC(int i) { return whole.weights[i & 1023] + 1000 * items[static_cast<size_t>(i)]; },
      ufunc::frozen);
}

TEST_EVERYWHERE("a written span may be compared with another, and walked in place of a table") {
  const vector fallback(3, 5);
  auto rows = ufunc::full({2, 4}, 1, here.where);
  ufunc::vectorize([&] UFUNC(std::span<int> row, std::span<const int> other, int which) {
    const std::span<const int> source = which != 0 ? std::span<const int>(row) : fallback;
    row[0] = std::accumulate(source.begin(), source.end(), row.data() == other.data() ? 100 : 0);
  })(rows, vector{1, 2}, ufunc::iota(2));
  CHECK(rows.to_vector() == vector{15, 1, 1, 1, 4, 1, 1, 1});
}
