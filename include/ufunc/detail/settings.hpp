// The environment variables, read once.
#pragma once

#include <ufunc/detail/cpu/machine.hpp>
#include <ufunc/detail/message.hpp>

#include <atomic>
#include <cstdlib>
#include <string_view>

namespace ufunc::detail {

inline constexpr int max_threads = 1024;

// Atomic because tests and the MPI header change them while other threads may be calling.
struct process_settings {
  place target = automatic;  // what `automatic` means
  bool log = false;
  std::atomic<isa> widest_isa{isa::sse2};
  std::atomic<int> threads{0};  // 0 until someone asks, since counting cores reads files
};

inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

[[noreturn]] inline void reject_variable(const char* name, const char* allowed) {
  fail<error>("ufunc: ", name, "=", std::string(environment(name)), " is not understood; set it to ", allowed,
              ", or unset it");
}

inline place target_from_environment() {
  const std::string_view value = environment("UFUNC_TARGET");
  if (value.empty() || value == "auto") return automatic;
  if (value != "cpu" && value != "gpu") reject_variable("UFUNC_TARGET", "cpu, gpu or auto");
  return value == "cpu" ? cpu : gpu;
}

inline isa isa_from_environment() {
  const std::string_view value = environment("UFUNC_ISA");
  if (value.empty()) return machine_isa();
  for (const isa known : {isa::sse2, isa::avx2, isa::avx512}) {
    if (value == isa_name(known)) return known < machine_isa() ? known : machine_isa();
  }
  reject_variable("UFUNC_ISA", "sse2, avx2 or avx512");
}

inline int threads_from_environment() {
  const std::string_view value = environment("UFUNC_THREADS");
  if (value.empty()) return 0;
  char* rest = nullptr;
  const long threads =
      std::strtol(value.data(), &rest, 10);  // NOLINT(bugprone-suspicious-stringview-data-usage)
  if (*rest != '\0' || threads < 1 || threads > max_threads) {
    reject_variable("UFUNC_THREADS", "a number from 1 to 1024");
  }
  return static_cast<int>(threads);
}

// Throws, each time, if a variable is not understood.
[[gnu::visibility("default")]] inline process_settings& settings() {
  static process_settings current{.target = target_from_environment(),
                                  .log = !environment("UFUNC_LOG").empty() && environment("UFUNC_LOG") != "0",
                                  .widest_isa = isa_from_environment(),
                                  .threads = threads_from_environment()};
  return current;
}

inline isa widest_isa() { return settings().widest_isa.load(std::memory_order_relaxed); }

// Returns false, and changes nothing, if this machine lacks it.
inline bool set_widest_isa(isa wanted) {
  if (wanted > machine_isa()) return false;
  settings().widest_isa.store(wanted, std::memory_order_relaxed);
  return true;
}

inline void set_thread_count(int threads) {
  settings().threads.store(threads < max_threads ? threads : max_threads, std::memory_order_relaxed);
}

inline int thread_count() {
  if (settings().threads.load(std::memory_order_relaxed) == 0) set_thread_count(usable_cores());
  return settings().threads.load(std::memory_order_relaxed);
}

}  // namespace ufunc::detail
