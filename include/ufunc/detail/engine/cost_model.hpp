// Estimates how long a call on host data takes on each side. It uses no timings, so a program makes the same
// choices on every run. The constants are from 16 cores of a Xeon beside an H100; the place_ rows of
// tests/bench/run show how well they do.
#pragma once

#include <ufunc/detail/settings.hpp>

namespace ufunc::detail {

struct call_size {
  double cycles = 0;          // on one core
  double gpu_operations = 0;  // instructions, over all elements
  double bytes = 0;           // read and written, broadcast arrays counted once
};

inline constexpr double cycles_a_second = 2.8e9;
inline constexpr double gpu_operations_a_second = 2e13;
// A staged call's copies, launch and wait, whatever its size.
inline constexpr double gpu_call_seconds = 40e-6;
inline constexpr double gpu_start_seconds = 0.3;
inline constexpr double bus_bytes_a_second = 50e9;

constexpr double clamped(double value, double low, double high) {
  if (value < low) return low;
  return value > high ? high : value;
}

inline double cpu_seconds(const call_size& size, int threads) {
  constexpr double bytes_a_second_a_thread = 9e9;
  constexpr double most_bytes_a_second = 80e9;
  constexpr double wake_seconds = 10e-6;
  const double serial = size.cycles / cycles_a_second + size.bytes / (4 * bytes_a_second_a_thread);
  const double used = clamped(serial / 14e-6, 1, threads);
  const double in_memory = size.bytes / clamped(used * bytes_a_second_a_thread, 0, most_bytes_a_second);
  const bool fits_cache = size.bytes < 1e6 * used;
  // Busy threads share cores and lower the clock, so each further one adds less than the first.
  const double shared = serial / (1 + 0.8 * (used - 1));
  return (fits_cache || shared > in_memory ? shared : in_memory) + (used >= 2 ? wake_seconds : 0);
}

// Threads copy the data through pinned buffers, so they limit it as well as the bus.
inline double gpu_seconds(const call_size& size, int threads) {
  constexpr double bytes_a_second_a_thread = 5.5e9;
  // Until there are boxes enough to overlap, the copies go at the speed of about two threads.
  const double at_first = clamped(size.bytes, 0, 10e6);
  return gpu_call_seconds + at_first / (clamped(threads, 1, 2) * bytes_a_second_a_thread) +
         (size.bytes - at_first) / clamped(threads * bytes_a_second_a_thread, 0, bus_bytes_a_second) +
         size.gpu_operations / gpu_operations_a_second;
}

// Adds to what the GPU would have saved so far, and says whether that now covers starting it.
[[gnu::visibility("default")]] inline bool pays_for_start(double seconds_saved) {
  static std::atomic<double> total{0};
  return total.fetch_add(seconds_saved, std::memory_order_relaxed) + seconds_saved >= gpu_start_seconds;
}

}  // namespace ufunc::detail
