// The process's worker threads. The caller works too, and never waits for a worker that has not started.
#pragma once

#include <ufunc/detail/settings.hpp>

#include <pthread.h>
#include <atomic>
#include <csignal>
#include <exception>
#include <new>

namespace ufunc::detail {

// `thread` is below the job's thread count, and no two tasks with the same one run at once.
using task_function = void (*)(const void* context, std::int64_t task, int thread);

class thread_pool {
 public:
  // Runs tasks 0 to count - 1 on up to `threads` threads. If some throw, rethrows the lowest one's exception.
  // While the pool is busy, as it is for a call inside a call, the caller does it all.
  static void run(std::int64_t count, int threads, task_function function, const void* context) {
    if (threads > count) threads = static_cast<int>(count);
    thread_pool* pool = threads > 1 ? instance() : nullptr;
    if (pool == nullptr || pool->busy_.exchange(true, std::memory_order_acquire)) {
      for (std::int64_t task = 0; task < count; ++task) function(context, task, 0);
      return;
    }
    const std::exception_ptr thrown = pool->run_job(count, threads, function, context);
    pool->busy_.store(false, std::memory_order_release);
    if (thrown) std::rethrow_exception(thrown);
  }

 private:
  // One for each thread, the caller being thread 0, on cache lines of its own.
  struct alignas(128) seat {
    std::atomic<std::int64_t> next_task{0};  // taken by its thread, then by those that have run out
    std::int64_t end_task = 0;
    alignas(64) std::atomic<std::uint32_t> summons{0};  // raised by the thread above it in a binary tree
    thread_pool* pool = nullptr;
  };

  // In `attendance_`, beside the number of workers inside the job. Closing keeps late ones out.
  static constexpr std::uint32_t open = 1U << 31;
  // About 50 microseconds: long enough to bridge calls in a loop, after which an idle thread sleeps.
  static constexpr int spins_before_sleep = 1500;

  // Never destroyed, so that calls from globals' destructors work. A forked child has none of the
  // threads, and starts anew.
  [[gnu::visibility("default")]] static thread_pool* instance() {
    static std::atomic<thread_pool*> current{nullptr};
    thread_pool* pool = current.load(std::memory_order_acquire);
    if (pool != nullptr) return pool;
    pthread_atfork(nullptr, nullptr, [] { current.store(nullptr, std::memory_order_relaxed); });
    auto* made = new (std::nothrow) thread_pool;
    if (current.compare_exchange_strong(pool, made, std::memory_order_acq_rel)) return made;
    delete made;
    return pool;
  }

  static std::uint32_t wait_for_change(const std::atomic<std::uint32_t>& word, std::uint32_t seen) {
    for (int spin = 0; spin < spins_before_sleep && word.load(std::memory_order_relaxed) == seen; ++spin) {
#ifdef __x86_64__
      __builtin_ia32_pause();
#endif
    }
    word.wait(seen, std::memory_order_acquire);
    return word.load(std::memory_order_acquire);
  }

  // The rounding mode and the handling of subnormals, which workers take from the caller.
  static unsigned floating_point_mode() {
#ifdef __x86_64__
    return __builtin_ia32_stmxcsr();
#else
    return 0;
#endif
  }

  static void set_floating_point_mode([[maybe_unused]] unsigned mode) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(mode);
#endif
  }

  std::exception_ptr run_job(std::int64_t count, int threads, task_function function, const void* context) {
    start_workers(threads);
    threads_ = threads < started_ ? threads : started_;
    function_ = function;
    context_ = context;
    mode_ = floating_point_mode();
    first_failed_.store(count, std::memory_order_relaxed);
    for (int thread = 0; thread < threads_; ++thread) {
      seats_[thread].next_task.store(count * thread / threads_, std::memory_order_relaxed);
      seats_[thread].end_task = count * (thread + 1) / threads_;
    }
    attendance_.store(open, std::memory_order_release);
    work(0);
    std::uint32_t inside = attendance_.fetch_and(~open, std::memory_order_acq_rel) & ~open;
    while (inside != 0) inside = wait_for_change(attendance_, inside);
    std::exception_ptr thrown = thrown_;
    thrown_ = nullptr;
    return thrown;
  }

  // A thread that the system refuses only makes the job slower.
  void start_workers(int threads) {
    if (threads <= started_) return;
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);  // the program's signals are for its own threads
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    for (; started_ < threads; ++started_) {
      seats_[started_].pool = this;
      pthread_t thread{};
      if (pthread_create(&thread, nullptr, &serve, &seats_[started_]) != 0) break;
      pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  }

  static void* serve(void* own_seat) {
    const seat& own = *static_cast<seat*>(own_seat);
    pthread_setname_np(pthread_self(), "ufunc");
    if (cpu_set_t mask; process_affinity(mask)) sched_setaffinity(0, sizeof mask, &mask);
    for (std::uint32_t seen = 0;;) {
      seen = wait_for_change(own.summons, seen);
      own.pool->attend(static_cast<int>(&own - own.pool->seats_));
    }
  }

  void attend(int thread) {
    std::uint32_t seen = attendance_.load(std::memory_order_relaxed);
    do {
      if ((seen & open) == 0) return;
    } while (!attendance_.compare_exchange_weak(seen, seen + 1, std::memory_order_acquire));
    // A summons can be late, and the job a later one with fewer threads.
    if (thread < threads_) {
      set_floating_point_mode(mode_);
      work(thread);
    }
    if (attendance_.fetch_sub(1) == 1) attendance_.notify_one();
  }

  void work(int thread) {
    for (int child = 2 * thread + 1; child <= 2 * thread + 2 && child < threads_; ++child) {
      seats_[child].summons.fetch_add(1);
      seats_[child].summons.notify_one();
    }
    for (int turn = 0; turn < threads_; ++turn) {
      seat& from = seats_[(thread + turn) % threads_];
      while (from.next_task.load(std::memory_order_relaxed) < from.end_task) {
        const std::int64_t task = from.next_task.fetch_add(1, std::memory_order_relaxed);
        if (task >= from.end_task || task > first_failed_.load(std::memory_order_relaxed)) break;
        try {
          function_(context_, task, thread);
        } catch (...) {
          keep_exception(task);
        }
      }
    }
  }

  void keep_exception(std::int64_t task) {
    pthread_mutex_lock(&thrown_lock_);
    if (task < first_failed_.load(std::memory_order_relaxed)) {
      first_failed_.store(task, std::memory_order_relaxed);
      thrown_ = std::current_exception();
    }
    pthread_mutex_unlock(&thrown_lock_);
  }

  seat seats_[max_threads];
  std::atomic<bool> busy_{false};  // its holder alone writes the job, and only while no worker is inside
  int started_ = 1;
  int threads_ = 0;
  unsigned mode_ = 0;
  task_function function_ = nullptr;
  const void* context_ = nullptr;
  std::atomic<std::int64_t> first_failed_{0};                // later tasks are skipped
  pthread_mutex_t thrown_lock_ = PTHREAD_MUTEX_INITIALIZER;  // among the threads of one job
  std::exception_ptr thrown_;
  alignas(64) std::atomic<std::uint32_t> attendance_{0};
};

// `task(index, thread)` for each index below `count`.
template <class Task>
void parallel_for(std::int64_t count, int threads, const Task& task) {
  thread_pool::run(
      count, threads,
      [](const void* context, std::int64_t index, int thread) {
        (*static_cast<const Task*>(context))(index, thread);
      },
      &task);
}

}  // namespace ufunc::detail
