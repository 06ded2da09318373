// What driver_failures.py runs. For each step it prints "right on PLACE", "error: ..." or "WRONG".
// With the argument "cpu" it makes one small call, and says whether the driver was loaded. With "threads",
// four of them do the steps at once. With "middling" it says where a call ran that a GPU would gain a little
// on, and with "rank" which GPU it gets as mpi::share_node would ask for one.
#include <ufunc/ufunc.hpp>

#include <cmath>
#include <cstdio>
#include <numeric>
#include <thread>

namespace {

template <class Step>
void report(const Step& step) {
  try {
    const bool is_right = step();
    std::printf(is_right ? "right on %s\n" : "WRONG on %s\n",
                ufunc::last_run().place.is_cpu() ? "cpu" : "gpu");
  } catch (const ufunc::error& failed) {
    std::printf("error: %s\n", failed.what());
  }
}

}  // namespace

static void run(const std::string& mode) {
  const std::vector<int> table{10, 20};
  const auto look_up =
      ufunc::vectorize([&table] UFUNC(int i) { return table.at(static_cast<std::size_t>(i)); });
  // Each element is wide, so that the data is staged in several boxes with few emulated threads.
  using row = std::array<int, 256>;
  const auto increment = ufunc::vectorize([] UFUNC(row & items) { ++items[0]; });
  std::vector<row> rows(mode == "cpu" ? 1 : 1100);

  if (mode == "cpu") {
    report([&] { return increment(rows), rows[0][0] == 1; });
    std::printf("driver loaded: %d\n", ufunc::detail::is_driver_loaded() ? 1 : 0);
    return;
  }
  if (mode == "middling") {
    std::vector<float> angles(1 << 20, 1);
    ufunc::vectorize([] UFUNC(float& x) { x = std::tgamma(std::pow(x, std::sin(x))); })(angles);
    std::puts(ufunc::last_run().reason.c_str());
    return;
  }
  if (mode == "rank") {
    ufunc::detail::backend& runtime = *ufunc::detail::gpu_backend();
    const int claimed = runtime.claim_device(6, true);
    const int current = runtime.current_device();
    const int kept = runtime.claim_device(3, false);
    std::printf("claimed %d, current %d; then %d or %d\n", claimed, current, kept,
                runtime.claim_device(3, true));
    return;
  }
  report([&] {
    const auto indices = ufunc::to(ufunc::automatic, std::vector{1, 0, 1});
    return look_up(indices.flip(0)).to_vector() == std::vector{20, 10, 20};
  });
  report([&] { return ufunc::add.reduce(ufunc::full({100}, 2, ufunc::automatic)) == 200; });
  report([&] {
    increment(rows, ufunc::on(ufunc::gpu));
    return std::accumulate(rows.begin(), rows.end(), 0,
                           [](int sum, const row& items) { return sum + items[0]; }) == 1100;
  });
  // Work enough for the cost model to want a GPU, if only the function did not stop at once.
  const auto heavy = ufunc::vectorize([] UFUNC(int x) {
    for (int step = 0; step < 4000 && x > 1; ++step)
      x = static_cast<int>(std::pow(x, 0.5) + std::tgamma(x % 3));
    return x;
  });
  report([&] { return heavy(std::vector(2000, 1)).to_vector() == std::vector(2000, 1); });
  if (mode == "ordinal") report([] { return ufunc::zeros<int>({1}, ufunc::gpu(7)).size() == 1; });
  if (mode == "threads") report([] { return ufunc::add.reduce(ufunc::full({1 << 21}, 2)) == 1 << 22; });
}

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  std::vector<std::jthread> others;
  for (int thread = 0; thread < 3 && mode == "threads"; ++thread) others.emplace_back(run, mode);
  run(mode);
  // What is still held after this has leaked. Any one driver call may fail, so it is tried twice.
  for (int attempt = 0; attempt < 2; ++attempt) {
    try {
      ufunc::release_gpu_memory();
    } catch (const ufunc::error&) {
    }
  }
}
