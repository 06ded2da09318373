// What this machine lets the process use: instruction sets and cores.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#include <sched.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace ufunc::detail {

inline const char* isa_name(isa which) {
  constexpr std::array<const char*, isa_count> names{"sse2", "avx2", "avx512"};
  return names[static_cast<std::size_t>(which)];
}

// "avx2" stands for x86-64-v3 and "avx512" for x86-64-v4.
inline isa machine_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();  // a call may come from a global's initialiser
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return isa::sse2;
  }
  const bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? isa::avx512 : isa::avx2;
#else
  return isa::sse2;
#endif
}

// Empty if the file cannot be read.
inline std::string read_small_file(const std::string& path) {
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) return {};
  std::string text(8192, '\0');
  text.resize(std::fread(text.data(), 1, text.size(), file));
  static_cast<void>(std::fclose(file));
  return text;
}

// The cores' worth of time that one cgroup folder allows, rounded up, or 0 for no limit.
inline long cgroup_folder_cores(const std::string& folder) {
  std::string limit = read_small_file(folder + "/cpu.max");
  if (limit.empty()) {
    limit = read_small_file(folder + "/cpu.cfs_quota_us") + read_small_file(folder + "/cpu.cfs_period_us");
  }
  char* rest = nullptr;
  const long quota = std::strtol(limit.c_str(), &rest, 10);
  const long period = std::strtol(rest, nullptr, 10);
  return quota > 0 && period > 0 ? (quota + period - 1) / period : 0;
}

// The tightest quota on the process's cgroups and their ancestors, in versions 1 and 2, or 0 for none.
// `membership` is the text of /proc/self/cgroup.
inline long cgroup_cores(const std::string& membership, const std::string& mount) {
  long cores = 0;
  for (std::size_t start = 0, stop = 0; start < membership.size(); start = stop + 1) {
    stop = membership.find('\n', start);
    if (stop == std::string::npos) stop = membership.size();
    const std::string line = membership.substr(start, stop - start);
    const std::size_t names_at = line.find(':') + 1;
    const std::size_t path_at = line.find(':', names_at) + 1;
    if (path_at == 0) continue;
    const std::string controllers = line.substr(names_at, path_at - 1 - names_at);
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string root = controllers.empty() ? mount : mount + "/cpu";
    for (std::string path = line.substr(path_at);; path.resize(path.rfind('/'))) {
      const long allowed = cgroup_folder_cores(root + path);
      if (allowed > 0 && (cores == 0 || allowed < cores)) cores = allowed;
      if (path.find('/') == std::string::npos) break;
    }
  }
  return cores;
}

// The main thread's mask, since the calling thread may be one that another library has pinned.
inline bool process_affinity(cpu_set_t& mask) { return sched_getaffinity(getpid(), sizeof mask, &mask) == 0; }

inline int usable_cores() {
  cpu_set_t mask;
  long cores = process_affinity(mask) ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  const long quota = cgroup_cores(read_small_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  if (quota > 0 && quota < cores) cores = quota;
  return cores > 1 ? static_cast<int>(cores) : 1;
}

}  // namespace ufunc::detail
