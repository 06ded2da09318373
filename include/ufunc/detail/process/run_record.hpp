// Where this thread's last call ran, and why. It is kept as a few numbers, and put into words on demand.
#pragma once

#include <ufunc/detail/process/devices.hpp>

#include <cstdio>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

enum class cause : std::uint8_t {
  no_call_yet,
  requested,
  target_variable,
  operand_on_gpu,
  capture_on_gpu,
  too_small,
  cpu_is_faster,
  gpu_is_faster,
  not_worth_starting,
  no_gpu,
  no_kernel,
  gpu_memory_full,
};

// Trivial to destroy, so that calls from the destructors of globals may still write it.
struct run_record {
  int device = on_host;
  cause why = cause::no_call_yet;
  float cpu_seconds = 0;
  float gpu_seconds = 0;
  std::int64_t finished_on_cpu = 0;  // if not 0, the detail says why
  const char* detail_source = nullptr;
  char detail[1000]{};  // a copy, since the library that holds the source may be unloaded

  void set_detail(const char* text) {
    if (text == detail_source) return;
    detail_source = text;
    std::snprintf(detail, sizeof detail, "%s", text);
  }
};

[[gnu::visibility("default")]] inline thread_local constinit run_record last_run_record{};

inline std::string estimates_in_words(const run_record& run) {
  std::array<char, 96> text{};
  std::snprintf(text.data(), text.size(), " (estimates: %.3g ms on the CPU, %.3g ms through the GPU)",
                static_cast<double>(run.cpu_seconds) * 1e3, static_cast<double>(run.gpu_seconds) * 1e3);
  return text.data();
}

inline std::string cause_in_words(const run_record& run) {
  switch (run.why) {
    case cause::no_call_yet: return "this thread has made no call";
    case cause::requested: return "ufunc::on asked for it";
    case cause::target_variable: return "UFUNC_TARGET asked for it";
    case cause::operand_on_gpu: return "an operand is in GPU memory";
    case cause::capture_on_gpu: return "the function reads GPU memory";
    case cause::too_small: return "the data is on the host, and the call is too small for a GPU to pay";
    case cause::cpu_is_faster:
      return "the data is on the host, and the CPU is faster" + estimates_in_words(run);
    case cause::gpu_is_faster: return "the GPU is faster, copies included" + estimates_in_words(run);
    case cause::not_worth_starting:
      return "the calls so far would not have paid for starting a GPU" + estimates_in_words(run);
    case cause::no_gpu: return "no GPU can be used: " + report_on(gpu).reason;
    case cause::no_kernel: return std::string("the function has no GPU kernel: ") + run.detail;
    case cause::gpu_memory_full: return "the GPU's memory is full, and the data is on the host";
  }
  return {};
}

inline std::string in_words(const run_record& run) {
  if (run.finished_on_cpu == 0) return cause_in_words(run);
  return message(cause_in_words(run), "; the CPU finished ", run.finished_on_cpu,
                 run.finished_on_cpu == 1 ? " element" : " elements", ": ", &run.detail[0]);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
