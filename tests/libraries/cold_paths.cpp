// Paths that a GPU cannot take, which the CPU finishes with the effects of a plain loop.
#include "counting.hpp"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <iostream>
#include <map>
#include <mutex>

using namespace ufunc;
using namespace ufunc::test;

namespace {

long rare_count = 0;
std::atomic<long> atomic_count;

int counted(int i) {
  if (i % 10 == 3) ++rare_count;
  return i;
}

bool is_ready = false;
int times_set_up = 0;
std::array<int, 64> cubes;

int cube(int i) {
  if (!is_ready) {
    ++times_set_up;
    for (std::size_t k = 0; k < cubes.size(); ++k) cubes[k] = static_cast<int>(k * k * k);
    is_ready = true;
  }
  return cubes[static_cast<std::size_t>(i) % 64];
}

std::map<int, int> memo;

int remembered(int n) {
  const auto found = memo.find(n);
  return found != memo.end() ? found->second : memo[n] = 5 * n;
}

int depth_of(int n) { return n == 0 ? 0 : (depth_of(n - 1) ^ n) + 1; }

const side* printing_side = nullptr;

}  // namespace

TEST_EVERYWHERE("a rare write to a global happens once for each element, and does not race") {
  rare_count = 0;
  CHECK(run_counting(here, 40'000, 4000, [](int i) { return counted(i); }) == numbers_below(40'000));
  CHECK(rare_count == 4000);
}

TEST_EVERYWHERE("a few scattered elements and runs of them are finished, each once") {
  rare_count = 0;
  const auto sparse = vectorize([](int i) {
    if (i % 5000 < 3 || i % 1009 == 7) ++rare_count;
    return -i;
  });
  const auto results = sparse(here.put(numbers_below(40'000)), here.on()).to_vector();
  CHECK(results == tabulate(40'000, [](std::size_t i) { return -static_cast<int>(i); }));
  CHECK(rare_count == 24 + 40);
}

TEST_EVERYWHERE("a rare atomic write to a global happens once for each element") {
  atomic_count = 0;
  run_counting(here, 1000, 100, [](int i) { return i % 10 == 0 ? static_cast<int>(++atomic_count > 0) : 0; });
  CHECK(atomic_count == 100);
}

TEST_EVERYWHERE("a global is set up once, by one element") {
  is_ready = false;
  times_set_up = 0;
  cubes = {};
  check_counting(here, 40'000, 1, [](int i) { return cube(i); });
  CHECK(times_set_up == 1);
}

TEST_EVERYWHERE("a global is set up once for a fold") {
  is_ready = false;
  times_set_up = 0;
  const auto cubed = vectorize([](int i) { return std::int64_t{cube(i)}; });
  CHECK(add.reduce(cubed.lazy(numbers_below(6400)), here.on()) == std::int64_t{100} * 2016 * 2016);
  CHECK(times_set_up == 1);
}

TEST_EVERYWHERE("a global map of remembered results stays whole") {
  memo.clear();
  const auto results = vectorize([](int i) { return remembered(i % 300); })(numbers_below(30'000), here.on());
  CHECK(results.to_vector() == tabulate(30'000, [](std::size_t i) { return static_cast<int>(i % 300 * 5); }));
  CHECK(memo.size() == 300);
}

TEST_EVERYWHERE("call_once runs its function once") {
  static std::once_flag once;
  static int value = 0;
  const auto results = vectorize([](int i) {
    std::call_once(once, [] { value += 7; });
    return i + value;
  })(numbers_below(100), here.on());
  CHECK(results.to_vector() == tabulate(100, [](std::size_t i) { return static_cast<int>(i) + 7; }));
  CHECK(last_run().finished_on_cpu <= 1);
}

TEST_EVERYWHERE("an exception that the function catches is handled on the CPU") {
  const std::vector<int> items = numbers_below(90);
  check_counting(here, 100, 10, [&](int i) {
    try {
      return items.at(static_cast<std::size_t>(i));
    } catch (const std::out_of_range&) {
      return -1;
    }
  });
}

TEST_EVERYWHERE("a rare write to a stream happens once") {
  printing_side = &here;
  const std::string printed = output_of([] {
    vectorize([](int i) {
      if (i == 70) std::cout << "seventy" << std::flush;
      return i;
    })(numbers_below(100), printing_side->on());
  });
  CHECK(printed == "seventy");
  if (here.where.is_gpu()) CHECK(last_run().reason.c_str() == doctest::Contains("cold_paths.cpp:"));
}

TEST_EVERYWHERE("errno that an element sets reaches the caller") {
  errno = 0;
  const auto results =
      vectorize([](int i) { return i == 30'000 ? errno = ERANGE : 0; })(numbers_below(40'000), here.on());
  CHECK(errno == ERANGE);
  CHECK(results.to_vector()[30'000] == ERANGE);
}

TEST_EVERYWHERE("recursion that is too deep for a GPU's thread ends on the CPU") {
  check_counting(here, 64, 2, [](int i) { return depth_of(i % 32 == 0 ? 5000 : i % 8); });
}

TEST_EVERYWHERE("an update in place is made once, wherever its element ends") {
  rare_count = 0;
  const auto step = vectorize([](int& x) { x = counted(x) + 1'000'000; });
  const auto expected = tabulate(5000, [](std::size_t i) { return static_cast<int>(i) + 1'000'000; });
  std::vector<int> on_host = numbers_below(5000);
  step(on_host, here.on());
  CHECK(on_host == expected);
  auto resident = here.put(numbers_below(5000));
  step(resident, here.on());
  CHECK(resident.to_vector() == expected);
  CHECK(rare_count == 1000);
}

TEST_EVERYWHERE("the CPU finishes elements of broadcast operands that live on the GPU") {
  rare_count = 0;
  const auto rows = here.put(numbers_below(70));
  const auto columns = here.put(numbers_below(300));
  const auto sums =
      vectorize([](int a, int b) { return counted(a * 301 + b); }).outer(rows, columns, here.on());
  const auto expected =
      tabulate(70 * 300, [](std::size_t i) { return static_cast<int>(i / 300 * 301 + i % 300); });
  CHECK(sums.to_vector() == expected);
  CHECK(rare_count == 2100);
}
