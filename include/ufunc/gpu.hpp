// What the GPU can do for this process, and what it did.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/process/run_record.hpp>

#include <tuple>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// Loads the driver and readies the device, if that has not been tried yet.
inline gpu_report gpu_status(place which = gpu) noexcept {
  return detail::report_on(which.is_gpu() ? which : gpu);
}

struct run_report {
  ufunc::place place;
  std::string reason;
  std::int64_t finished_on_cpu = 0;  // elements of a call on the GPU that the CPU had to finish

  // `auto [place, reason] = last_run()` binds just the first two members, whichever others there are.
  template <std::size_t Index, class Report>
    requires std::is_same_v<std::remove_cvref_t<Report>, run_report>
  friend auto&& get(Report&& report) {
    if constexpr (Index == 0) {
      return std::forward<Report>(report).place;
    } else {
      return std::forward<Report>(report).reason;
    }
  }
};

// Of this thread's last ufunc call.
inline run_report last_run() {
  const detail::run_record& run = detail::last_run_record;
  return {run.device == detail::on_host ? cpu : gpu(run.device), detail::in_words(run), run.finished_on_cpu};
}

// Waits for all work on the GPUs that ufunc has used.
inline void synchronize() {
  if (detail::backend* runtime = detail::gpu_backend()) runtime->synchronize();
}

// All zeros if there is no such GPU.
inline memory_report gpu_memory(place which = gpu) {
  const int device = detail::try_gpu(which.is_gpu() ? which : gpu);
  return device == detail::on_host ? memory_report{} : detail::gpu_backend()->memory(device);
}

// Waits for the GPUs, and gives pooled and pinned memory back to the driver.
inline void release_gpu_memory() {
  if (detail::backend* runtime = detail::gpu_backend()) runtime->release_memory();
}

// The report that `ufuncc doctor` prints: the CPU, the driver, the devices, NVRTC, and the likely fix.
inline std::string doctor() {
  std::string report = detail::message("cpu: ", detail::usable_cores(), " usable cores, ",
                                       detail::isa_name(detail::machine_isa()), "\n");
  try {
    report += detail::message("settings: target ", detail::settings().target, ", ", detail::thread_count(),
                              " threads, ", detail::isa_name(detail::widest_isa()), "\n");
  } catch (const error& bad_variable) {
    report += detail::message("settings: ", bad_variable.what(), "\n");
  }
  if (detail::backend* runtime = detail::gpu_backend()) report += runtime->diagnose();
  const gpu_report status = gpu_status();
  return report + (status.available ? "result: calls can use " : "result: calls run on the CPU: ") +
         status.reason + "\n";
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI

template <>
struct std::tuple_size<ufunc::run_report> : std::integral_constant<std::size_t, 2> {};
template <std::size_t Index>
struct std::tuple_element<Index, ufunc::run_report>
    : std::tuple_element<Index, std::tuple<ufunc::place, std::string>> {};
