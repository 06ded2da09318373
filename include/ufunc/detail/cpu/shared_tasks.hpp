// The tasks of one parallel loop, which its caller runs and any number of workers may help with. The caller
// never waits for a worker that has not come, so the loop is right whoever turns up.
#pragma once

#include <ufunc/detail/process/machine.hpp>

#include <pthread.h>
#include <atomic>
#include <cfenv>
#include <cstdint>
#include <exception>
#include <new>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// `thread` is below the loop's thread count, and no two tasks with the same one run at once.
using task_function = void (*)(const void* context, std::int64_t task, int thread);

inline std::uint32_t wait_for_change(const std::atomic<std::uint32_t>& word, std::uint32_t seen) {
  // About 50 microseconds: long enough to bridge calls in a loop, after which an idle thread sleeps.
  constexpr int spins_before_sleep = 1500;
  for (int spin = 0; spin < spins_before_sleep && word.load(std::memory_order_relaxed) == seen; ++spin)
    pause_briefly();
  word.wait(seen, std::memory_order_acquire);
  return word.load(std::memory_order_acquire);
}

// It is used again and again, and outlives every worker, since a late one may try to enter at any time.
class shared_tasks {
 public:
  // Returns false if there is no memory for so many threads.
  bool make_room(int threads) {
    if (threads <= room_) return true;
    release_room();
    shares_ = new (std::nothrow) share[static_cast<std::size_t>(threads)];
    room_ = shares_ != nullptr ? threads : 0;
    return shares_ != nullptr;
  }

  void release_room() {
    delete[] std::exchange(shares_, nullptr);
    room_ = 0;
  }

  // `thrown` gets the exception of the lowest task that throws.
  void open(std::int64_t count, int threads, task_function function, const void* context,
            std::exception_ptr& thrown) {
    thrown_ = &thrown;
    threads_ = threads;
    function_ = function;
    context_ = context;
    std::fegetenv(&environment_);
    raised_.store(0, std::memory_order_relaxed);
    first_failed_.store(count, std::memory_order_relaxed);
    for (int thread = 0; thread < threads; ++thread) {
      shares_[thread].next_task.store(count * thread / threads, std::memory_order_relaxed);
      shares_[thread].end_task = count * (thread + 1) / threads;
    }
    attendance_.store(is_open, std::memory_order_release);
  }

  // The caller's part.
  void finish() {
    work(0, [] { return false; });
    std::uint32_t inside = attendance_.fetch_and(~is_open, std::memory_order_acq_rel) & ~is_open;
    while (inside != 0) inside = wait_for_change(attendance_, inside);
    const int missing = raised_.load(std::memory_order_relaxed) & ~std::fetestexcept(FE_ALL_EXCEPT);
    if (missing != 0) std::feraiseexcept(missing);
  }

  // A worker may use the members below only between these two.
  bool try_to_enter() {
    std::uint32_t seen = attendance_.load(std::memory_order_relaxed);
    do {
      if ((seen & is_open) == 0) return false;
    } while (!attendance_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire));
    return true;
  }
  void leave() {
    if (attendance_.fetch_sub(1) == 1) attendance_.notify_one();
  }

  int threads() const { return threads_; }

  // Works with the caller's rounding, traps and handling of subnormals, and hands the flags back to it.
  // Returns false if it was called away with tasks left.
  template <class Test>
  bool help(int thread, const Test& is_called_away) {
    std::fesetenv(&environment_);
    const int before = std::fetestexcept(FE_ALL_EXCEPT);
    const bool is_done = work(thread, is_called_away);
    const int raised = std::fetestexcept(FE_ALL_EXCEPT) & ~before;
    if (raised != 0) raised_.fetch_or(raised, std::memory_order_relaxed);
    return is_done;
  }

 private:
  // One for each thread, the caller being thread 0, on cache lines of its own.
  struct alignas(128) share {
    std::atomic<std::int64_t> next_task{0};  // taken by its thread, then by those that have run out
    std::int64_t end_task = 0;
  };

  // In `attendance_`, beside the number of workers inside. Closing keeps late ones out.
  static constexpr std::uint32_t is_open = 1U << 31;

  template <class Test>
  bool work(int thread, const Test& is_called_away) {
    for (int turn = 0; turn < threads_; ++turn) {
      share& from = shares_[(thread + turn) % threads_];
      while (from.next_task.load(std::memory_order_relaxed) < from.end_task) {
        const std::int64_t task = from.next_task.fetch_add(1, std::memory_order_relaxed);
        if (task >= from.end_task || task > first_failed_.load(std::memory_order_relaxed)) break;
        try {
          function_(context_, task, thread);
        } catch (...) {
          keep_exception(task);
        }
        if (is_called_away()) return false;
      }
    }
    return true;
  }

  void keep_exception(std::int64_t task) {
    pthread_mutex_lock(&thrown_lock_);
    if (task < first_failed_.load(std::memory_order_relaxed)) {
      first_failed_.store(task, std::memory_order_relaxed);
      *thrown_ = std::current_exception();
    }
    pthread_mutex_unlock(&thrown_lock_);
  }

  share* shares_ = nullptr;
  int room_ = 0;
  int threads_ = 0;
  task_function function_ = nullptr;
  const void* context_ = nullptr;
  std::fenv_t environment_{};
  std::atomic<std::int64_t> first_failed_{0};  // later tasks are skipped
  pthread_mutex_t thrown_lock_ = PTHREAD_MUTEX_INITIALIZER;
  std::exception_ptr* thrown_ = nullptr;
  alignas(64) std::atomic<std::uint32_t> attendance_{0};
  std::atomic<int> raised_{0};
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
