// What the GPU can do for this process, and what it did.
#pragma once

#include <ufunc/detail/run_record.hpp>

namespace ufunc {

// Loads the driver and readies the device, if that has not been tried yet.
inline gpu_report gpu_status(place which = gpu) noexcept {
  return detail::report_on(which.is_gpu() ? which : gpu);
}

struct run_report {
  ufunc::place place;
  std::string reason;
};

// Of this thread's last ufunc call.
inline run_report last_run() {
  const detail::run_record& run = detail::last_run_record;
  return {run.device == detail::on_host ? cpu : gpu(run.device), detail::in_words(run)};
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

}  // namespace ufunc
