// Which cores this process may use, and how many.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <dlfcn.h>
#include <link.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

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

// These are null unless the program links them for reasons of its own.
[[gnu::weakref("omp_get_num_places")]] static int linked_place_count();
[[gnu::weakref("omp_get_place_num_procs")]] static int linked_place_size(int);
[[gnu::weakref("omp_get_place_proc_ids")]] static void linked_place_cores(int, int*);
[[gnu::weakref("dlopen")]] static void* linked_dlopen(const char*, int);
[[gnu::weakref("dlsym")]] static void* linked_dlsym(void*, const char*);
[[gnu::weakref("dlclose")]] static int linked_dlclose(void*);

struct openmp_places {
  int (*count)();
  int (*size)(int);
  void (*cores)(int, int*);

  void add_to(cpu_set_t& mask) const {
    if (count == nullptr || size == nullptr || cores == nullptr) return;
    for (int place = 0, places = count(); place < places; ++place) {
      std::vector<int> found(static_cast<std::size_t>(size(place)));
      cores(place, found.data());
      for (const int core : found) CPU_SET(static_cast<std::size_t>(core), &mask);
    }
  }
};

// Python and hosts of plugins load OpenMP where the linker's names do not reach it.
inline void add_places_of_loaded_openmp(cpu_set_t& mask) {
  if (linked_dlopen == nullptr || linked_dlsym == nullptr || linked_dlclose == nullptr) return;
  std::vector<std::string> paths;
  const auto note_path = [](dl_phdr_info* binary, std::size_t /*size*/, void* found) {
    for (const char* name : {"libgomp", "libomp", "libiomp", "libnvomp"}) {
      if (std::strstr(binary->dlpi_name, name) != nullptr)
        static_cast<std::vector<std::string>*>(found)->emplace_back(binary->dlpi_name);
    }
    return 0;
  };
  dl_iterate_phdr(note_path, &paths);
  for (const std::string& path : paths) {
    void* const library = linked_dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    openmp_places{reinterpret_cast<int (*)()>(linked_dlsym(library, "omp_get_num_places")),
                  reinterpret_cast<int (*)(int)>(linked_dlsym(library, "omp_get_place_num_procs")),
                  reinterpret_cast<void (*)(int, int*)>(linked_dlsym(library, "omp_get_place_proc_ids"))}
        .add_to(mask);
    linked_dlclose(library);
  }
}

inline bool is_openmp_told_to_bind() {
  for (const char* name : {"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"}) {
    const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    if (value != nullptr && strcasecmp(value, "false") != 0 && strcasecmp(value, "disabled") != 0)
      return true;
  }
  return false;
}

// The main thread's mask, since the calling thread may be one that another library has pinned. OpenMP pins
// the main thread too, but makes its places from the mask that the launcher gave, so they are added again.
inline bool process_affinity(cpu_set_t& mask) {
  if (sched_getaffinity(getpid(), sizeof mask, &mask) != 0) return false;
  if (!is_openmp_told_to_bind()) return true;
  // LLVM's OpenMP pins any thread that asks it a question, and makes its places from the first one's mask.
  cpu_set_t own;
  const bool restores = syscall(SYS_gettid) != getpid() && sched_getaffinity(0, sizeof own, &own) == 0;
  if (restores) sched_setaffinity(0, sizeof mask, &mask);
  openmp_places{linked_place_count, linked_place_size, linked_place_cores}.add_to(mask);
  add_places_of_loaded_openmp(mask);
  if (restores) sched_setaffinity(0, sizeof own, &own);
  return true;
}

inline int usable_cores() {
  cpu_set_t mask;
  long cores = process_affinity(mask) ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  const long quota = cgroup_cores(read_small_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  if (quota > 0 && quota < cores) cores = quota;
  return cores > 1 ? static_cast<int>(cores) : 1;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
