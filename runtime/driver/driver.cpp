// Opens the CUDA driver, and tells a missing one from a broken one.
#include "driver.hpp"

#include "../system/shared_library.hpp"

#include <ufunc/detail/cpu/share_work.hpp>

#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <string_view>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

entry_points driver{};

namespace {

// The unversioned name belongs to the toolkit's link stub.
constexpr const char* driver_library = "libcuda.so.1";

// Written only by a child's one thread, during fork.
std::atomic<bool> forked{false};

// Returns the name of the first symbol that the library lacks, or null.
const char* resolve_entry_points(void* library) {
#define UFUNC_RESOLVE_ENTRY_POINT(name, suffix, version) \
  if (!resolve(library, "cu" #name #suffix, driver.name)) return "cu" #name #suffix;
  UFUNC_DRIVER_ENTRY_POINTS(UFUNC_RESOLVE_ENTRY_POINT)
#undef UFUNC_RESOLVE_ENTRY_POINT
  return nullptr;
}

// The loader's words may be translated, but it starts with the bare name only if it found no such file.
bool says_not_found(const char* message) {
  return message != nullptr && std::string_view(message).starts_with(driver_library);
}

void explain_failed_dlopen(driver_status& status) {
  const char* message = dlerror();
  const std::string_view cause = message != nullptr ? message : "";
  status.broken = !says_not_found(message);
  status.reason = status.broken
                      ? fmt::format("the NVIDIA driver cannot be loaded ({}); reinstall the driver", cause)
                      : fmt::format("no NVIDIA driver is installed ({} was not found)", driver_library);
}

void explain_missing_symbol(driver_status& status, const char* symbol) {
  status.broken = true;
  status.reason = fmt::format(
      "the NVIDIA driver {} lacks the symbol {}; install a driver for CUDA 12.0 or later (525 or newer)",
      status.path, symbol);
}

void explain_failed_call(driver_status& status, const char* call, int result) {
  status.broken = result != CUDA_ERROR_NO_DEVICE;
  status.reason = fmt::format("{}{} failed with {}; {}", status.broken ? "" : "no CUDA device: ", call,
                              describe_result(result), fix_for_start_failure(result));
}

// cuInit comes before the other symbols, because its result is the better explanation.
void initialise_driver(void* library, driver_status& status) {
  if (resolve(library, "cuDriverGetVersion", driver.DriverGetVersion))
    driver.DriverGetVersion(&status.version);
  if (!resolve(library, "cuInit", driver.Init)) return explain_missing_symbol(status, "cuInit");
  const int initialised = driver.Init(0);
  status.init_result = describe_result(initialised);
  if (initialised != CUDA_SUCCESS) return explain_failed_call(status, "cuInit", initialised);

  if (resolve(library, "cuDeviceGetCount", driver.DeviceGetCount)) {
    const int counted = driver.DeviceGetCount(&status.device_count);
    if (counted != CUDA_SUCCESS) return explain_failed_call(status, "cuDeviceGetCount", counted);
    if (status.device_count <= 0) {
      status.reason = fmt::format("no CUDA device: the driver counts none; {}",
                                  fix_for_start_failure(CUDA_ERROR_NO_DEVICE));
      return;
    }
  }
  if (const char* missing = resolve_entry_points(library)) return explain_missing_symbol(status, missing);
  status.usable = true;
}

driver_status open_driver() {
  driver_status status;
  if (is_statically_linked()) {
    status.broken = access("/dev/nvidiactl", F_OK) == 0;
    status.reason =
        "this program is linked with -static, so it cannot load the NVIDIA driver; link it with "
        "-static-libstdc++ -static-libgcc instead";
    return status;
  }
  void* library = dlopen(driver_library, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    explain_failed_dlopen(status);
    return status;
  }
  pthread_atfork(nullptr, nullptr, [] { forked.store(true, std::memory_order_relaxed); });
  status.path = path_of_library(library);
  initialise_driver(library, status);
  return status;
}

driver_status status_after_fork() {
  driver_status status;
  status.reason =
      "this process was forked after its parent had used the GPU, and CUDA does not survive a fork; fork "
      "before the first use, or start the child with exec";
  return status;
}

// How many objects the loader has ever added to the process.
unsigned long long count_loaded_objects() {
  unsigned long long count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* result) {
        *static_cast<unsigned long long*>(result) = info->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

}  // namespace

// Both are leaked, since arrays in globals may ask after our destructors would have run.
const driver_status& load_driver() {
  if (is_forked_child()) {
    static const auto* const in_child = new driver_status(status_after_fork());
    return *in_child;
  }
  static const auto* const status = new driver_status(open_driver());
  return *status;
}

bool is_driver_out_of_reach() {
  static const bool is_out_of_reach =
      is_statically_linked() ||
      (dlerror(), dlopen(driver_library, RTLD_NOW | RTLD_NOLOAD) == nullptr && says_not_found(dlerror()));
  return is_out_of_reach;
}

bool is_forked_child() noexcept { return forked.load(std::memory_order_relaxed); }

decltype(entry_points::PointerGetAttributes) pointer_query_if_loaded() noexcept {
  using query = decltype(entry_points::PointerGetAttributes);
  // Any thread may write these; racing threads write the same answer.
  static std::atomic<query> known{nullptr};
  static std::atomic<unsigned long long> objects_at_last_miss{0};
  static std::atomic<std::int64_t> cycles_at_last_miss{0};

  if (is_forked_child()) return nullptr;
  query found = known.load(std::memory_order_acquire);
  if (found != nullptr) return found;
  // Small calls on many threads would queue for the loader's lock. Nobody can load the driver and get memory
  // from it in these 20 microseconds.
  constexpr std::uint64_t cycles_that_a_miss_holds = 50'000;
  const std::int64_t now = clock_cycles();
  if (static_cast<std::uint64_t>(now - cycles_at_last_miss.load(std::memory_order_relaxed)) <
      cycles_that_a_miss_holds)
    return nullptr;
  // A failing dlopen searches the disk, so it is repeated only after some library has been loaded.
  const unsigned long long objects = count_loaded_objects();
  if (objects != objects_at_last_miss.load(std::memory_order_relaxed)) {
    void* library = dlopen(driver_library, RTLD_NOW | RTLD_NOLOAD);
    if (library != nullptr && resolve(library, "cuPointerGetAttributes", found)) {
      known.store(found, std::memory_order_release);
      return found;
    }
    objects_at_last_miss.store(objects, std::memory_order_relaxed);
  }
  cycles_at_last_miss.store(now, std::memory_order_relaxed);
  return nullptr;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
