// Decides how many threads a loop is worth, and in what pieces they take it.
#pragma once

#include <ufunc/detail/cpu/thread_pool.hpp>
#include <ufunc/detail/layouts/layout.hpp>
#include <ufunc/detail/process/current_call.hpp>

#include <ctime>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// About what it costs to wake a sleeping thread and wait for it.
inline constexpr double cycles_worth_a_thread = 40'000;

inline std::int64_t clock_cycles() {
#ifdef __x86_64__
  return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
  std::timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 3 * (now.tv_sec * 1'000'000'000 + now.tv_nsec);
#endif
}

inline int threads_worth(double cycles) {
  // Other threads might wait for the very turn that this one holds.
  if (cycles < 2 * cycles_worth_a_thread || ufunc_turn_held != nullptr) return 1;
  const double useful = cycles / cycles_worth_a_thread;
  return useful < thread_count() ? static_cast<int>(useful) : thread_count();
}

struct workload {
  std::int64_t portions;
  double portion_cycles;  // an estimate, or 0
  bool estimate_is_firm;  // else it is only a floor
};

using range_function = void (*)(const void* context, std::int64_t begin, std::int64_t end);

inline void share_range(std::int64_t begin, std::int64_t end, double portion_cycles, range_function function,
                        const void* context) {
  const std::int64_t portions = end - begin;
  const double cycles = static_cast<double>(portions) * portion_cycles;
  const int threads = threads_worth(cycles);
  if (threads == 1) return function(context, begin, end);
  // Many more tasks than threads, so that elements of uneven cost even out, but none too short to be worth
  // its bookkeeping.
  const double most_tasks = cycles / (cycles_worth_a_thread / 4);
  const double tasks = most_tasks < 64.0 * threads ? most_tasks : 64.0 * threads;
  std::int64_t grain = divide_up(portions, static_cast<std::int64_t>(tasks));
  // Whole vectors, where there are enough of them to go round.
  for (const std::int64_t multiple : {64, 16}) {
    if (portions < multiple * threads * 4) continue;
    grain = divide_up(grain, multiple) * multiple;
    break;
  }
  host_copies* const copies = copies_of_current_call;
  // Each thread has an errno of its own, and the caller's must show what any element has set.
  const int first_errno = errno;
  std::atomic<int> last_errno{first_errno};
  parallel_for(divide_up(portions, grain), threads, [&](std::int64_t task, int /*thread*/) {
    const current_call_scope scope(copies);
    const std::int64_t first = begin + task * grain;
    errno = first_errno;
    function(context, first, end - first > grain ? first + grain : end);
    if (errno != first_errno) last_errno.store(errno, std::memory_order_relaxed);
  });
  errno = last_errno.load(std::memory_order_relaxed);
}

// A loop that looks too short for threads, without a firm estimate, times its first portions and looks again.
// Timing decides only who computes an element, never its value.
inline void share_work(const workload& work, range_function function, const void* context) {
  const bool looks_short =
      static_cast<double>(work.portions) * work.portion_cycles < 32 * cycles_worth_a_thread;
  if (work.estimate_is_firm || !looks_short || work.portions < 3 || thread_count() == 1) {
    return share_range(0, work.portions, work.portion_cycles, function, context);
  }
  std::int64_t done = 0;
  for (std::int64_t sample = work.portions > 256 ? 16 : 1; done < work.portions; sample *= 16) {
    const std::int64_t count = sample < work.portions - done ? sample : work.portions - done;
    const std::int64_t start = clock_cycles();
    function(context, done, done + count);
    done += count;
    if (done == work.portions) return;
    const auto cycles = static_cast<double>(clock_cycles() - start);
    if (cycles >= cycles_worth_a_thread / 8) {
      return share_range(done, work.portions, cycles / static_cast<double>(count), function, context);
    }
  }
}

// `range(begin, end)` over disjoint ranges that cover the portions.
template <class Range>
void share_work(const workload& work, const Range& range) {
  share_work(
      work,
      [](const void* context, std::int64_t begin, std::int64_t end) {
        (*static_cast<const Range*>(context))(begin, end);
      },
      &range);
}

// `task(index)` for each index below `count`, where the cost of one is well known.
template <class Task>
void share_each(std::int64_t count, double cycles_each, const Task& task) {
  share_work({count, cycles_each, true}, [&](std::int64_t begin, std::int64_t end) {
    for (; begin < end; ++begin) task(begin);
  });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
