// Threads, forks and the end of the process. These cases use whichever side `automatic` means here.
#include <support/child_process.hpp>
#include <support/sides.hpp>

#include <algorithm>
#include <barrier>
#include <future>
#include <thread>

using namespace ufunc::test;
using std::vector;

namespace {

constexpr int count = 1 << 18;

bool sums_rightly(int value) {
  return ufunc::add.reduce(ufunc::add(ufunc::full({count}, value, ufunc::automatic), 1)) ==
         std::int64_t{count} * (value + 1);
}

// Runs before any case, so that these really are the program's first calls.
const bool first_calls_are_right = [] {
  constexpr int threads = 16;
  std::barrier start(threads);
  vector<std::future<bool>> results;
  for (int thread = 0; thread < threads; ++thread) {
    results.push_back(std::async(std::launch::async,
                                 [&, thread] { return start.arrive_and_wait(), sums_rightly(thread); }));
  }
  return std::ranges::count_if(results, [](auto& result) { return result.get(); }) == threads;
}();

// A wrong result ends the program with a status that fails the test.
const struct late_user {
  ufunc::array<int> kept = ufunc::full({8}, 3, ufunc::automatic);
  ~late_user() {
    if (ufunc::add.reduce(vector(count, 1), ufunc::on(ufunc::cpu)) != count) _exit(1);
  }
} destroyed_at_exit;

}  // namespace

TEST_CASE("16 threads race into the program's first call") { CHECK(first_calls_are_right); }

TEST_CASE("an array outlives the thread that made it, and dies in another") {
  auto made = std::async(std::launch::async, [] { return ufunc::full({count}, 4, ufunc::automatic); }).get();
  const ufunc::place home = made.place();
  CHECK(home.is_gpu() == ufunc::gpu_status().available);
  std::jthread([home, array = std::move(made)] {
    CHECK(ufunc::add(array, 1).to_vector() == vector(count, 5));
    CHECK(ufunc::last_run().place == home);
  });
}

TEST_CASE("a function may call a ufunc on the CPU") {
  const auto triangle =
      ufunc::vectorize([](int n) { return ufunc::add.reduce(ufunc::iota(1000 * n), ufunc::on(ufunc::cpu)); });
  CHECK(triangle(ufunc::arange<int>(200), ufunc::on(ufunc::cpu)).to_vector() ==
        tabulate(200, [](std::size_t n) { return static_cast<std::int64_t>(500 * n * (1000 * n - 1)); }));
}

TEST_CASE("a forked child has the CPU's threads again, and no GPU") {
  REQUIRE(sums_rightly(1));
  const ufunc::array<int>& inherited = destroyed_at_exit.kept;
  CHECK(0 == status_of_child([&] {
          ufunc::detail::settings().target = ufunc::automatic;
          const std::string complaint = message_of<ufunc::gpu_unavailable>([&] { ufunc::add(inherited, 1); });
          return sums_rightly(2) && ufunc::last_run().place == ufunc::cpu &&
                 inherited.place().is_gpu() == (complaint.find("forked") != std::string::npos);
        }));
}
