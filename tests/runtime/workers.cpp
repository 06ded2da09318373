// The thread pool, as several calling threads see it. The cases wait for events rather than for time, so that
// they hold on a machine with any number of cores.
#include <support/child_process.hpp>
#include <support/sides.hpp>

#include <filesystem>
#include <future>
#include <set>
#include <thread>

using namespace ufunc::test;
using namespace std::chrono_literals;
using ufunc::detail::parallel_for;

namespace {

template <class Test>
bool comes_true(const Test& test) {
  for (int tries = 0; tries < 20'000 && !test(); ++tries) std::this_thread::sleep_for(1ms);
  return test();
}

// A loop that goes on until it is destroyed, and notes which threads come to it.
class endless_loop {
 public:
  explicit endless_loop(int threads)
      : caller_([this, threads] {
          try {
            parallel_for(std::int64_t{1} << 40, threads, [this](std::int64_t /*task*/, int /*thread*/) {
              if (is_over_) throw std::runtime_error("over");
              std::this_thread::sleep_for(100us);
              const std::scoped_lock held(lock_);
              seen_.insert(std::this_thread::get_id());
            });
          } catch (const std::runtime_error&) {
          }
        }) {}
  endless_loop(const endless_loop&) = delete;
  endless_loop& operator=(const endless_loop&) = delete;
  ~endless_loop() { is_over_ = true; }

  // From now on.
  bool gets_threads(std::size_t count) {
    std::scoped_lock{lock_}, seen_.clear();
    return comes_true([&] { return std::scoped_lock{lock_}, seen_.size() >= count; });
  }

 private:
  std::atomic<bool> is_over_{false};
  std::mutex lock_;
  std::set<std::thread::id> seen_;
  std::jthread caller_;
};

}  // namespace

TEST_CASE("two loops share the workers, and the one that is left gets them all") {
  ufunc::detail::set_thread_count(9);
  endless_loop first(9);
  REQUIRE(first.gets_threads(9));
  {
    endless_loop second(9);
    CHECK(second.gets_threads(5));
    CHECK(first.gets_threads(5));
  }
  CHECK(first.gets_threads(9));
}

TEST_CASE("a worker that is held up does not keep the others from a loop") {
  ufunc::detail::set_thread_count(8);
  std::atomic<int> held{0};
  std::atomic<bool> is_over{false};
  const std::jthread caller([&] {
    parallel_for(2, 2, [&](std::int64_t /*task*/, int /*thread*/) { ++held, is_over.wait(false); });
  });
  CHECK(comes_true([&] { return held == 2; }));
  CHECK(endless_loop(8).gets_threads(7));
  is_over = true;
  is_over.notify_all();
}

TEST_CASE(
    "with more callers than the pool has room for, each task runs once, and alone in its thread's place") {
  ufunc::detail::set_thread_count(6);
  const auto calls_are_right = [](unsigned seed) {
    std::mt19937 bits(seed);
    std::atomic<bool> is_right{true};
    for (int call = 0; call < 100; ++call) {
      std::vector<int> runs(bits() % 50);
      std::vector<std::atomic<int>> inside(1 + bits() % 8);
      parallel_for(std::ssize(runs), static_cast<int>(inside.size()), [&](std::int64_t task, int thread) {
        std::atomic<int>& place = inside.at(static_cast<std::size_t>(thread));
        if (++place != 1) is_right = false;
        if (task % 16 == 0) std::this_thread::yield();
        ++runs[static_cast<std::size_t>(task)];
        --place;
      });
      if (runs != std::vector(runs.size(), 1)) is_right = false;
    }
    return is_right.load();
  };
  std::vector<std::future<bool>> callers;
  for (unsigned seed = 0; seed < 40; ++seed)
    callers.push_back(std::async(std::launch::async, calls_are_right, seed));
  for (std::future<bool>& caller : callers) CHECK(caller.get());
}

// ThreadSanitizer does not let a forked child start threads.
#ifndef UNDER_SANITIZER
namespace {

std::ptrdiff_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

bool sums_on_threads() {
  ufunc::detail::set_thread_count(4);
  return ufunc::add.reduce(std::vector(1 << 22, 1), ufunc::on(ufunc::cpu)) == 1 << 22;
}

}  // namespace

TEST_CASE("the workers end with the last thread that has used them, and come back for the next") {
  CHECK(
      0 == status_of_child([] {
        // qemu-user has a thread of its own in the process.
        const auto at_first = threads_in_process();
        bool is_right = true;
        for (int round = 0; round < 3; ++round) {
          std::jthread([&] { is_right &= sums_on_threads() && threads_in_process() == at_first + 4; }).join();
          is_right &= comes_true([&] { return threads_in_process() == at_first; });
        }
        return is_right;
      }));
}
#endif
