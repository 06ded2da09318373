// for_each. The expected values come from the same body in a plain loop.
#include <support/sides.hpp>

#include <algorithm>
#include <atomic>
#include <map>
#include <numeric>
#include <stdexcept>
#include <thread>

using namespace ufunc::test;
using std::int64_t;
using std::size_t;
using std::vector;
using ufunc::for_each;

namespace {

struct mesh {
  vector<int> corners;  // four nodes for each cell
  vector<double> heights;
  vector<double> density;
  std::array<int, 5> kinds{};
  double scale = 0.25;
  int64_t heavy = 0;

  bool operator==(const mesh&) const = default;

  auto step() {
    return [this] UFUNC(size_t cell) {
      double sum = 0;
      for (size_t k = 0; k < 4; ++k) sum += heights[static_cast<size_t>(corners[4 * cell + k])];
      density[cell] += scale * sum;
      ++std::atomic_ref(kinds[cell % 5]);
      if (sum > 2) std::atomic_ref(heavy).fetch_add(1, std::memory_order_relaxed);
    };
  }
};

// Runs `make_body(data)` on two copies of the data: in a plain loop, and with for_each.
template <class Data, class MakeBody>
void check_against_loop(const side& here, int64_t count, Data data, const MakeBody& make_body) {
  Data expected = data;
  const auto plain = make_body(expected);
  for (int64_t i = 0; i < count; ++i) plain(i);
  for_each(count, make_body(data), here.on());
  CHECK((data == expected));
}

bool has_kernels(const side& here) { return here.where.is_gpu(); }

vector<float> global_table;
std::array<short, 300> global_array;

}  // namespace

TEST_EVERYWHERE("a loop reads and writes the members of an object") {
  for (const int64_t cells : {int64_t{0}, int64_t{1}, int64_t{77}, here.many()}) {
    const mesh grid{.corners = random_values<int>(4 * cells, 0, 999.9),
                    .heights = random_values<double>(1000, 0, 1),
                    .density = random_values<double>(cells, 0, 1)};
    check_against_loop(here, cells, grid, [](mesh& own) { return own.step(); });
    CHECK(ufunc::last_run().finished_on_cpu == 0);
  }
}

TEST_EVERYWHERE("a loop with branches, an inner loop and 32-bit indices writes what a plain one does") {
  constexpr int count = 1003;
  check_against_loop(here, count, random_values<float>(5 * count, -1, 1), [](vector<float>& all) {
    return [&all] UFUNC(int i) {
      const auto at = static_cast<unsigned>(i);
      if (i % 16 != 0 && all[at - 1] > 0) all[at + count] = all[at] - all[at - 1];
      for (int row = 2; row < 4; ++row) {
        const int place = row * count + i;
        for (float x = all[at]; x * x < 4 && x != 0; x *= 3) all[static_cast<size_t>(place)] += x;
      }
      all[static_cast<size_t>(5 * count - 1 - i)] = std::sqrt(std::abs(all[at]));
    };
  });
}

TEST_EVERYWHERE("a loop of several axes writes arrays and views where they live") {
  auto grid = ufunc::zeros<int>({3, 37, 41}, here.where);
  const auto turned = grid.transpose();
  const auto body = [&, turned] UFUNC(int64_t i, int64_t j, int64_t k) {
    grid(i, j, k) += static_cast<int>(10'000 * i + 100 * j);
    turned(k, j, i) += static_cast<int>(k);
  };
  for_each({3, size_t{37}, 41}, body, here.on());
  for_each(grid.shape(), body, here.on());
  CHECK(grid.place() == ufunc::zeros<int>({1}, here.where).place());
  CHECK(grid.to_vector() == tabulate(3 * 37 * 41, [](size_t at) {
          return static_cast<int>(2 * (10'000 * (at / 41 / 37) + 100 * (at / 41 % 37) + at % 41));
        }));
  CHECK_FAILS(ufunc::shape_error, "negative extent", for_each({3, -1, 2}, body));
  CHECK_FAILS(ufunc::shape_error, "takes 3 coordinates", for_each(ufunc::shape{3, 37}, body));
}

TEST_EVERYWHERE("a write through one capture is seen through another, and through a pointer") {
  vector<int> all(3000, 1);
  const std::span<int> tail = std::span(all).subspan(1000);
  const auto twice = [&all, tail] UFUNC(size_t i) {
    all[i + 1000] += 2;
    tail[i] *= 5;
  };
  for_each(2000, twice, here.on());
  CHECK(std::reduce(all.begin(), all.end()) == 1000 + 2000 * 15);

  // The nodes take several rounds to find, and each round starts again.
  std::map<int, int> squares;
  for (int key = 0; key < 3000; ++key) squares[key] = key * key;
  const int* const raw = all.data();
  auto resident = here.put(vector<int>(3000, 7));
  const auto follow = [&, raw] UFUNC(int i) {
    const auto at = static_cast<size_t>(i);
    resident[at] += 1;
    all[at] = i;
    all[at] = raw[at] + squares.find(i)->second;
  };
  for_each(3000, follow, here.on());
  CHECK(ufunc::last_run().finished_on_cpu == 0);
  CHECK(all == tabulate(3000, [](size_t i) { return static_cast<int>(i + i * i); }));
  CHECK(resident.to_vector() == vector<int>(3000, 8));
}

TEST_EVERYWHERE("a reference into a written table is read on the CPU") {
  vector<int> all{1, 2};
  const int& first = all[0];
  const auto body = [&] UFUNC(size_t i) {
    all[i] += 10;
    all[i + 1] = first;
  };
  for_each(1, body, here.on());
  CHECK(all == vector{11, 11});
  if (has_kernels(here))
    CHECK(ufunc::last_run().reason.c_str() == doctest::Contains("a reference into 'all'"));
  ufunc::copy(all, here.on());
}

TEST_EVERYWHERE("a loop writes globals, and leaves the rest of a table alone") {
  global_table.assign(300, 1);
  global_array.fill(-1);
  const auto body = [] UFUNC(size_t i) {
    global_table[2 * i] += static_cast<float>(i);
    global_array[2 * i + 1] = static_cast<short>(i);
  };
  for_each(150, body, here.on());
  CHECK(ufunc::last_run().finished_on_cpu == 0);
  for (size_t i = 0; i < 300; ++i) {
    REQUIRE(global_table[i] == static_cast<float>(i % 2 == 0 ? 1 + i / 2 : 1));
    REQUIRE(global_array[i] == (i % 2 == 0 ? -1 : static_cast<short>(i / 2)));
  }
}

TEST_EVERYWHERE("atomic_ref updates integers of each size, and floats") {
  struct tallies {
    vector<float> subnormals = vector<float>(7);
    vector<double> sums = vector<double>(7);
    vector<double> tops = vector<double>(7);
    vector<std::uint8_t> bytes = vector<std::uint8_t>(7);
    vector<std::int16_t> bits = vector<std::int16_t>(7);
    vector<int64_t> debts = vector<int64_t>(7);
    bool operator==(const tallies&) const = default;
  };
  check_against_loop(here, here.many() / 8, tallies{}, [](tallies& own) {
    return [&own] UFUNC(int64_t i) {
      const auto bin = static_cast<size_t>(i * i % 7);
      std::atomic_ref(own.subnormals[bin]) += 0x1p-149F;
      std::atomic_ref(own.sums[bin]).fetch_sub(static_cast<double>(i));
      const std::atomic_ref top(own.tops[bin]);
      const auto value = static_cast<double>(i * 7919 % 10'007);
      for (double seen = top.load(); seen < value && !top.compare_exchange_weak(seen, value);) {
      }
      ++std::atomic_ref(own.bytes[bin]);
      std::atomic_ref(own.bits[bin]) ^= static_cast<std::int16_t>(i);
      int64_t mine = 0;
      std::atomic_ref(mine) += i;
      std::atomic_ref(own.debts[bin]) -= mine;
    };
  });
  CHECK(ufunc::last_run().finished_on_cpu == 0);
}

TEST_EVERYWHERE("atomics hand out slots, and guard a lock") {
  const int count = here.is_emulated ? 2000 : 20'000;
  auto order = ufunc::zeros<int>({count}, here.where);
  vector<int> locks(64);
  vector<int64_t> guarded(64);
  int next = 0;
  // Its nodes are missing at first, so positions stop while they hold their locks.
  std::map<int, int> same;
  for (int key = 0; key < count; ++key) same[key] = key;
  const auto body = [&] UFUNC(int i) {
    order[static_cast<size_t>(std::atomic_ref(next)++)] = i;
    const auto bin = static_cast<size_t>(i % 64);
    while (std::atomic_ref(locks[bin]).exchange(1, std::memory_order_acquire) != 0) {
    }
    guarded[bin] += same.find(i)->second;
    std::atomic_ref(locks[bin]).store(0, std::memory_order_release);
  };
  for_each(count, body, here.on());
  vector<int> found = order.to_vector();
  std::ranges::sort(found);
  CHECK(found == tabulate(count, [](size_t i) { return static_cast<int>(i); }));
  CHECK(std::reduce(guarded.begin(), guarded.end()) == int64_t{count} * (count - 1) / 2);
}

TEST_EVERYWHERE("no write is made twice when a position throws or needs the CPU") {
  constexpr size_t count = 5000;
  vector<float> on_host(count);
  auto resident = ufunc::zeros<float>({count}, here.where);
  size_t odd_one = 4321;
  // It is not marked, since its cold path would earn a warning.
  const auto cold = [&](size_t i) {
    on_host[i] += 1;
    resident[i] += 1;
    if (i == odd_one) on_host[i] += static_cast<float>(std::getenv("UFUNC_NOT_SET") != nullptr);
  };
  for_each(count, cold, here.on());
  if (has_kernels(here)) CHECK(ufunc::last_run().finished_on_cpu == count);
  CHECK(on_host == vector<float>(count, 1));
  CHECK(resident.to_vector() == vector<float>(count, 1));

  const auto throwing = [&] UFUNC(size_t i) {
    on_host[i] += 1;
    resident[i] += 1;
    if (i == odd_one) throw std::domain_error("the odd one");
  };
  CHECK_FAILS(std::domain_error, "the odd one", for_each(count, throwing, here.on()));
  CHECK(std::ranges::max(on_host) == 2);
  CHECK(std::ranges::max(resident.to_vector()) <= 2);
  const vector<float> before = resident.to_vector();
  odd_one = count;
  for_each(count, throwing, here.on());
  CHECK(resident.to_vector() == tabulate(count, [&](size_t i) { return before[i] + 1; }));
}

TEST_EVERYWHERE("an exception that depends on other positions keeps its type") {
  int used = 0;
  const auto body = [&] UFUNC(std::int16_t /*i*/) {
    if (std::atomic_ref(used)++ >= 100) throw std::length_error("full");
  };
  for_each(100, body, here.on());
  CHECK(used == 100);
  used = 0;
  CHECK_FAILS(std::length_error, "full", for_each(101, body, here.on()));
  CHECK_FAILS(ufunc::shape_error, "cannot count to 32768", for_each(32'769, body, here.on()));
}

TEST_EVERYWHERE("a loop writes a function object's mutable members") {
  struct counter {
    mutable int calls = 0;
    void operator()(int64_t /*i*/) const { ++std::atomic_ref(calls); }
  };
  const counter counting;
  for_each(1000, counting, here.on());
  CHECK(counting.calls == 1000);
}

TEST_EVERYWHERE("loops on the CPU that share an array keep each other's writes") {
  auto grid = ufunc::zeros<int>({2, 50}, here.where);
  const auto fill_row = [&](int64_t row) {
    for_each(49, [&](int64_t column) { grid(row, column + 1) += 1; }, ufunc::on(ufunc::cpu));
  };
  const auto nested = [&](int64_t row) {
    grid(row, 0) = 3;
    fill_row(row);
  };
  for_each(2, nested, ufunc::on(ufunc::cpu));
  std::thread other(fill_row, 0);
  fill_row(1);
  other.join();
  CHECK(ufunc::copy(grid, here.on()).to_vector() ==
        tabulate(100, [](size_t at) { return at % 50 == 0 ? 3 : 2; }));
}

TEST_EVERYWHERE("a write outside a table is an error on the GPU, and changes nothing") {
  if (!has_kernels(here)) SKIP("the CPU does not check");
  vector<int> few(10);
  CHECK_FAILS(ufunc::kernel_error, "it wrote outside 'few'",
              for_each(11, [&] UFUNC(size_t i) { few[i] = 1; }, here.on()));
  CHECK(few == vector<int>(10));
}

TEST_EVERYWHERE("of many reads that are checked together, the first that is outside its table is named") {
  if (!has_kernels(here)) SKIP("the CPU does not check");
  constexpr size_t cells = 300;
  constexpr size_t reads = 10;
  const vector<double> even = random_values<double>(500, 0, 1);
  const vector<double> odd = random_values<double>(500, 1, 2);
  vector<int> corners = random_values<int>(reads * cells, 0, 499.9);
  vector<double> sums(cells);
  const auto body = [&] UFUNC(size_t cell) {
    double sum = 0;
    for (size_t k = 0; k < reads; k += 2) {
      sum += even[static_cast<size_t>(corners[reads * cell + k])];
      sum -= odd[static_cast<size_t>(corners[reads * cell + k + 1])];
    }
    sums[cell] = sum;
  };
  for (size_t cell = 0; cell < cells; ++cell) body(cell);
  const vector<double> expected = std::exchange(sums, vector<double>(cells));
  for_each(cells, body, here.on());
  CHECK(sums == expected);
  // The reads from the last to the first go wrong in turn: each alone, and then with all those after it.
  const std::span<int> own = std::span(corners).subspan(reads * 77, reads);
  for (const bool stays_wrong : {false, true}) {
    for (size_t k = reads; k-- > 0;) {
      CAPTURE(k);
      own[k] = 1 << 30;
      CHECK_FAILS(ufunc::kernel_error, k % 2 == 0 ? "it read outside 'even'" : "it read outside 'odd'",
                  for_each(cells, body, here.on()));
      if (!stays_wrong) own[k] = 0;
    }
  }
  CHECK(sums == expected);
}
