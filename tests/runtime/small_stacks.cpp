// Every kind of call fits on a thread or fiber with a stack of 64 KiB.
#include <support/sides.hpp>

#include <pthread.h>

#include <functional>
#include <numeric>

using namespace ufunc::test;
using std::vector;

namespace {

// The guard is wide, so that no frame can step over it.
void on_small_stack(std::function<void()> action) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // On AArch64, glibc allows no less than 128 KiB.
  REQUIRE(pthread_attr_setstacksize(&attributes, std::max<std::size_t>(64 << 10, PTHREAD_STACK_MIN)) == 0);
  pthread_attr_setguardsize(&attributes, 1 << 20);
  const auto run = [](void* given) -> void* { return (*static_cast<decltype(action)*>(given))(), nullptr; };
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, run, &action) == 0);
  pthread_join(thread, nullptr);
}

template <class Put>
void make_calls(const side& here, std::int64_t rows, const Put& put) {
  const vector ones(static_cast<std::size_t>(rows * 4), 1.0);
  const auto held = put(ones);
  const auto flat = ufunc::view<const double>(held);
  const auto grid = flat.reshape({rows, 4});
  const auto total = static_cast<double>(rows);
  CHECK(ufunc::add.reduce(flat, here.on()) == 4 * total);
  CHECK(ufunc::add.reduce(grid, ufunc::axis(0), here.on()).to_vector() == vector(4, total));
  CHECK(ufunc::add.accumulate(grid, ufunc::axis(0), here.on()).item(rows - 1, 3) == total);
  CHECK(ufunc::add.reduceat(flat, vector<std::int64_t>{0, 3}, here.on()).item(0) == 3);

  const vector table{5.0, 6.0};
  const auto mixed = ufunc::vectorize([&table] UFUNC(double x, std::int64_t i) {
    return i == 2 ? static_cast<double>(std::to_string(i).size()) + 5
                  : table.at(static_cast<std::size_t>(x)) + std::sin(x - 1);
  });
  CHECK(mixed(grid.transpose(), ufunc::iota(rows), here.on()).to_vector() == vector(ones.size(), 6.0));
  CHECK(ufunc::add.reduce(mixed.lazy(grid, ufunc::iota(4)), here.on()) == 24 * total);
  CHECK_FAILS(std::exception, "", mixed(ufunc::add.lazy(flat, 1), 0, here.on()));

  vector bins(2, 0.0);
  ufunc::add.at(bins, vector(ones.size(), 1), flat, here.on());
  CHECK(bins == vector{0.0, 4 * total});
}

}  // namespace

// This comes first, so that the driver starts on the small stack too.
TEST_CASE("the first call fits on a small stack") {
  on_small_stack([] { CHECK(ufunc::add.reduce(ufunc::full({8}, 1, ufunc::automatic)) == 8); });
}

TEST_EVERYWHERE("every kind of call fits on a small stack") {
  const auto make_all = [&] {
    for (const std::int64_t rows : {std::int64_t{3}, here.many()}) {
      make_calls(here, rows, [](const vector<double>& values) { return ufunc::to(ufunc::cpu, values); });
      make_calls(here, rows, [&](const vector<double>& values) { return here.put(values); });
    }
  };
  on_small_stack(make_all);
  // The side's own check looks at this thread's last call.
  make_calls(here, 3, [&](const vector<double>& values) { return here.put(values); });
}
