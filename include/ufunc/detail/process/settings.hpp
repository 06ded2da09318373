// The environment variables, read once.
#pragma once

#include <ufunc/detail/process/cores.hpp>
#include <ufunc/detail/process/machine.hpp>
#include <ufunc/detail/process/message.hpp>

#include <atomic>
#include <cstdlib>
#include <string_view>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline constexpr int max_threads = 1024;

// Atomic because tests and the MPI header change them while other threads may be calling.
struct process_settings {
  place target = automatic;  // what `automatic` means
  bool log = false;
  bool is_watched = false;  // by the log, the summary or a profiler, so that no call may take a short way
  std::atomic<isa> widest_isa{isa{}};
  std::atomic<int> threads{0};  // 0 until someone asks, since counting cores reads files
};

inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  return value == nullptr ? "" : value;
}

// In lower case, and without the blanks and line ends around it. Every way to say "choose for me" is empty.
inline std::string word_in(const char* name) {
  const std::string_view value = environment(name);
  constexpr std::string_view blanks = " \t\r\n\v\f";
  const std::size_t first = value.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  std::string word(value.substr(first, value.find_last_not_of(blanks) + 1 - first));
  // std::tolower would follow the locale, and Turkish has another lower case for I.
  for (char& letter : word) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return word == "auto" || word == "automatic" ? std::string() : word;
}

[[noreturn]] inline void reject_variable(const char* name, const char* allowed) {
  fail<error>("ufunc: ", name, "=", std::string(environment(name)), " is not understood; set it to ", allowed,
              ", or unset it");
}

inline place target_from_environment() {
  const std::string word = word_in("UFUNC_TARGET");
  if (word.empty()) return automatic;
  if (word != "cpu" && word != "gpu") reject_variable("UFUNC_TARGET", "cpu, gpu or auto");
  return word == "cpu" ? cpu : gpu;
}

inline bool wants_summary() { return word_in("UFUNC_LOG") == "summary"; }

inline bool log_from_environment() {
  const std::string word = word_in("UFUNC_LOG");
  return !word.empty() && word != "0" && word != "false" && word != "off" && word != "no" && word != "none" &&
         !wants_summary();
}

// A profiler that wants NVTX ranges names its library there.
inline bool is_profiled() { return !environment("NVTX_INJECTION64_PATH").empty(); }

inline isa isa_from_environment() {
  const std::string word = word_in("UFUNC_ISA");
  if (word.empty()) return machine_isa();
#ifdef __x86_64__
  for (const isa known : {isa::sse2, isa::avx2, isa::avx512}) {
    if (word == isa_name(known)) return known < machine_isa() ? known : machine_isa();
  }
  reject_variable("UFUNC_ISA", "sse2, avx2, avx512 or auto");
#else
  // The variable is an upper limit, and none of x86's is below this machine's only set.
  const char* const own = isa_name(machine_isa());
  if (word == own || word == "sse2" || word == "avx2" || word == "avx512") return machine_isa();
  reject_variable("UFUNC_ISA", message(own, " or auto").c_str());
#endif
}

// 0 leaves the choice to ufunc.
inline int threads_from_environment() {
  const std::string word = word_in("UFUNC_THREADS");
  char* rest = nullptr;
  const long threads = std::strtol(word.c_str(), &rest, 10);
  if (*rest != '\0' || threads < 0 || threads > max_threads)
    reject_variable("UFUNC_THREADS", "a number from 1 to 1024, or auto");
  return static_cast<int>(threads);
}

// Throws, each time, if a variable is not understood.
[[gnu::visibility("default")]] inline process_settings& settings() {
  static process_settings current{.target = target_from_environment(),
                                  .log = log_from_environment(),
                                  .is_watched = log_from_environment() || wants_summary() || is_profiled(),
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

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
