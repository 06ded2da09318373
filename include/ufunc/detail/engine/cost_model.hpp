// Estimates how long a call on host data takes on each side. It uses no timings, so a program makes the same
// choices on every run. The place_ rows of tests/bench/run show how well it does.
#pragma once

#include <ufunc/detail/process/settings.hpp>
#include <ufunc/detail/seams/cost_policy.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct call_size {
  double cycles = 0;          // on one core
  double gpu_operations = 0;  // instructions, over all elements
  double bytes = 0;           // read and written, broadcast arrays counted once
};

constexpr double clamped(double value, double low, double high) {
  if (value < low) return low;
  return value > high ? high : value;
}

inline double cpu_seconds(const cost_policy& rates, const call_size& size, int threads) {
  const double serial = size.cycles / rates.cycles_a_second + size.bytes / (4 * rates.thread_bytes_a_second);
  const double used = clamped(serial / 14e-6, 1, threads);
  const double in_memory =
      size.bytes / clamped(used * rates.thread_bytes_a_second, 0, rates.host_bytes_a_second);
  const bool fits_cache = size.bytes < 1e6 * used;
  // Busy threads share cores and lower the clock, so each further one adds less than the first.
  const double shared = serial / (1 + 0.8 * (used - 1));
  return (fits_cache || shared > in_memory ? shared : in_memory) + (used >= 2 ? rates.wake_seconds : 0);
}

// Threads copy the data through pinned buffers, so they limit it as well as the bus.
inline double gpu_seconds(const cost_policy& rates, const call_size& size, int threads) {
  // Until there are boxes enough to overlap, the copies go at the speed of about two threads.
  const double at_first = clamped(size.bytes, 0, 10e6);
  return rates.call_seconds + at_first / (clamped(threads, 1, 2) * rates.staging_bytes_a_second) +
         (size.bytes - at_first) /
             clamped(threads * rates.staging_bytes_a_second, 0, rates.bus_bytes_a_second) +
         size.gpu_operations / rates.operations_a_second;
}

// Adds to what the GPU would have saved so far, and says whether that now covers starting it.
[[gnu::visibility("default")]] inline bool pays_for_start(double seconds_saved) {
  static std::atomic<double> total{0};
  return total.fetch_add(seconds_saved, std::memory_order_relaxed) + seconds_saved >=
         cost_policy{}.start_seconds;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
