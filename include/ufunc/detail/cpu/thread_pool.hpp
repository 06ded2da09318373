// The process's worker threads. Several threads may run parallel loops at once, and the workers then divide
// themselves among the loops. Workers start when they are first needed. They end with the last thread that
// has used them, or when the library that holds their code is unloaded.
#pragma once

#include <ufunc/detail/cpu/shared_tasks.hpp>
#include <ufunc/detail/process/settings.hpp>

#include <algorithm>
#include <bit>
#include <csignal>
#include <memory>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// It has no destructor, so that calls from globals' destructors work. Each binary has a pool that is hidden
// from the others, so that a pool's threads run no code but that binary's.
class [[gnu::visibility("hidden")]] thread_pool {
 public:
  // Returns false, having run nothing, if the caller must do it all. That is so for a call inside a call.
  static bool try_to_run(std::int64_t count, int threads, task_function function, const void* context) {
    if (is_in_loop) return false;
    thread_pool& pool = instance();
    const int slot = pool.take_slot();
    if (slot == max_loops) return false;
    std::exception_ptr thrown;
    is_in_loop = true;
    const bool has_run = pool.run_in(slot, count, threads, function, context, thrown);
    is_in_loop = false;
    pool.taken_slots_.fetch_and(~(1U << slot), std::memory_order_release);
    if (thrown) std::rethrow_exception(thrown);
    return has_run;
  }

  // At the process's exit the workers are left asleep, since the destructors of their thread-local
  // variables might need globals that are gone. There the handler of atexit runs before this; at a dlclose it
  // runs after.
  static void close_before_unloading() {
    thread_pool& pool = instance();
    if (pool.is_exiting_ || !pool.is_set_up_.exchange(false)) return;
    // The library's own threads may still be making calls. Those that come later find no slot, and run alone.
    for (std::uint32_t own = 0; (own |= ~pool.taken_slots_.fetch_or(~0U, std::memory_order_acquire)) != ~0U;)
      sched_yield();
    pool.dismiss_workers();
    pthread_key_delete(pool.user_key_);
    for (loop& next : pool.loops_) next.tasks.release_room();
  }

 private:
  static constexpr int max_loops = 31;
  static constexpr std::uint32_t dismissal = 1U << max_loops;

  struct alignas(128) seat {
    std::atomic<std::uint32_t> summons{0};  // a bit for the slot of each loop that wants it, or `dismissal`
    std::atomic<bool> is_busy{false};
    pthread_t thread{};
  };

  // Its threads from 1 on are the workers from `first_worker` on, going round after `workers`.
  struct loop {
    shared_tasks tasks;
    int first_worker = 0;
    int workers = 0;
  };

  static inline thread_local constinit bool is_in_loop = false;

  static thread_pool& instance() {
    static constinit thread_pool pool;
    return pool;
  }

  // Returns max_loops if none is free.
  int take_slot() {
    std::uint32_t taken = taken_slots_.load(std::memory_order_relaxed);
    for (int slot = 0; (slot = std::countr_one(taken & ~dismissal)) < max_loops;) {
      if (taken_slots_.compare_exchange_weak(taken, taken | 1U << slot, std::memory_order_acquire))
        return slot;
    }
    return max_loops;
  }

  bool run_in(int slot, std::int64_t count, int threads, task_function function, const void* context,
              std::exception_ptr& thrown) {
    loop& own = loops_[slot];
    if (!own.tasks.make_room(threads) || !note_user()) return false;
    // Loops that need few threads each get different workers, as far as the cores go.
    const int wanted = slot == 0 ? threads : std::min(thread_count(), (slot + 1) * (threads - 1) + 1);
    const int needed = std::max(threads, wanted) - 1;
    own.workers = std::min(needed, start_workers(needed));
    if (own.workers == 0) return false;
    own.first_worker = slot * (threads - 1) % own.workers;
    own.tasks.open(count, std::min(threads, own.workers + 1), function, context, thrown);
    summon_children(slot, 0);
    own.tasks.finish();
    return true;
  }

  // Workers must not keep a process alive whose own threads have all ended, so the pool counts its users.
  bool note_user() {
    pthread_once(&set_up_, [] {
      thread_pool& pool = instance();
      pool.is_set_up_ = pthread_key_create(&pool.user_key_, &forget_user) == 0;
      pthread_atfork(nullptr, nullptr, [] { instance().start_anew_in_child(); });
      static_cast<void>(std::atexit([] { instance().is_exiting_ = true; }));
    });
    if (!is_set_up_) return false;
    if (pthread_getspecific(user_key_) == nullptr && pthread_setspecific(user_key_, this) == 0) ++users_;
    return true;
  }

  static void forget_user(void* /*pool*/) {
    thread_pool& pool = instance();
    std::uint32_t none = 0;
    if (--pool.users_ != 0 ||
        !pool.taken_slots_.compare_exchange_strong(none, ~0U, std::memory_order_acquire))
      return;
    pool.dismiss_workers();
    pool.taken_slots_.store(0, std::memory_order_release);
  }

  // A forked child has none of the other threads, and they may have left anything half done.
  void start_anew_in_child() {
    for (int worker = 0; worker < max_threads && seats_[worker].thread != pthread_t{}; ++worker)
      std::construct_at(&seats_[worker]);
    for (int slot = 0; slot < max_loops && !is_in_loop; ++slot) {
      if ((taken_slots_ >> slot & 1) != 0) std::construct_at(&loops_[slot]);
    }
    if (!is_in_loop) taken_slots_ = 0;
    started_ = 0;
    users_ = pthread_getspecific(user_key_) != nullptr ? 1 : 0;
    pthread_mutex_init(&starting_, nullptr);
  }

  // Returns how many there are. A thread that the system refuses only makes the loop slower.
  int start_workers(int needed) {
    if (const int started = started_.load(std::memory_order_acquire); started >= needed) return started;
    cpu_set_t cores;
    const bool knows_cores = process_affinity(cores);
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);  // the program's signals are for its own threads
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);
    pthread_mutex_lock(&starting_);
    int started = started_.load(std::memory_order_relaxed);
    for (; started < needed; ++started) {
      seat& next = seats_[started];
      if (pthread_create(&next.thread, nullptr, &serve, &next) != 0) break;
      if (knows_cores) pthread_setaffinity_np(next.thread, sizeof cores, &cores);
    }
    started_.store(started, std::memory_order_release);
    pthread_mutex_unlock(&starting_);
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    return started;
  }

  // The caller must hold every slot.
  void dismiss_workers() {
    const int started = started_.exchange(0);
    for (int worker = 0; worker < started; ++worker) summon(seats_[worker], dismissal);
    for (int worker = 0; worker < started; ++worker) pthread_join(seats_[worker].thread, nullptr);
  }

  static void summon(seat& worker, std::uint32_t news) {
    worker.summons.fetch_or(news);
    worker.summons.notify_one();
  }

  // A loop's threads wake one another in a binary tree. A busy one may be long in passing the word on.
  void summon_children(int slot, int thread) {
    const loop& own = loops_[slot];
    for (int child = 2 * thread + 1; child <= 2 * thread + 2 && child < own.tasks.threads(); ++child) {
      seat& worker = seats_[(own.first_worker + child - 1) % own.workers];
      const bool is_busy = worker.is_busy.load(std::memory_order_relaxed);
      summon(worker, 1U << slot);
      if (is_busy) summon_children(slot, child);
    }
  }

  static void* serve(void* own_seat) {
    seat& own = *static_cast<seat*>(own_seat);
    thread_pool& pool = instance();
    const auto worker = static_cast<int>(&own - pool.seats_);
    pthread_setname_np(pthread_self(), "ufunc");
    is_in_loop = true;
    for (std::uint32_t pending = 0;;) {
      if (pending == 0) wait_for_change(own.summons, 0);
      const std::uint32_t news = own.summons.exchange(0, std::memory_order_acquire);
      if ((news & dismissal) != 0) return nullptr;
      pending |= news;
      // Neighbouring workers choose different loops, so each loop gets an equal share of them.
      std::uint32_t rest = pending;
      for (int skipped = worker % std::popcount(pending); skipped > 0; --skipped) rest &= rest - 1;
      const int chosen = std::countr_zero(rest);
      for (std::uint32_t others = news & ~(1U << chosen); others != 0; others &= others - 1)
        pool.visit(std::countr_zero(others), worker, true, false);
      if (pool.visit(chosen, worker, (news >> chosen & 1) != 0, true)) pending &= ~(1U << chosen);
    }
  }

  // Returns false if another summons has called the worker away with tasks left.
  bool visit(int slot, int worker, bool passes_word_on, bool helps) {
    loop& own = loops_[slot];
    if (!own.tasks.try_to_enter()) return true;
    bool is_done = true;
    // A summons can be late, and the slot's loop a later one that has no place for this worker.
    const int thread = (worker - own.first_worker + own.workers) % own.workers + 1;
    if (worker < own.workers && thread < own.tasks.threads()) {
      seat& place = seats_[worker];
      if (passes_word_on) summon_children(slot, thread);
      if (helps) {
        place.is_busy.store(true, std::memory_order_relaxed);
        is_done = own.tasks.help(thread, [&] { return place.summons.load(std::memory_order_relaxed) != 0; });
        place.is_busy.store(false, std::memory_order_relaxed);
      }
    }
    own.tasks.leave();
    return is_done;
  }

  seat seats_[max_threads];
  loop loops_[max_loops];
  alignas(64) std::atomic<std::uint32_t> taken_slots_{0};  // a slot's holder alone opens its loop
  std::atomic<int> started_{0};
  std::atomic<int> users_{0};
  std::atomic<bool> is_exiting_{false};
  std::atomic<bool> is_set_up_{false};
  pthread_key_t user_key_{};
  pthread_once_t set_up_ = PTHREAD_ONCE_INIT;
  pthread_mutex_t starting_ = PTHREAD_MUTEX_INITIALIZER;
};

[[gnu::destructor, gnu::visibility("hidden")]] inline void close_thread_pool() {
  thread_pool::close_before_unloading();
}

// The loader binds this to one binary's pool for all that see one another, and keeps that binary loaded for
// as long as the others are.
[[gnu::visibility("default")]] inline constinit auto* try_thread_pool = &thread_pool::try_to_run;

// `task(index, thread)` for each index below `count`, on up to `threads` threads. If some throw, it rethrows
// the lowest one's exception.
template <class Task>
void parallel_for(std::int64_t count, int threads, const Task& task) {
  if (threads > count) threads = static_cast<int>(count);
  const task_function function = [](const void* context, std::int64_t index, int thread) {
    (*static_cast<const Task*>(context))(index, thread);
  };
  if (threads > 1 && try_thread_pool(count, threads, function, &task)) return;
  for (std::int64_t index = 0; index < count; ++index) task(index, 0);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
