// The host's side of the board on which kernels report the elements that stop.
#pragma once

#include "device_port.hpp"
#include "element_marks.hpp"

#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// What one round's kernels have reported.
struct round_stops {
  struct first_stop {
    const stop* where = nullptr;
    std::int64_t element = 0;
  };

  std::array<first_stop, kernels::stop_group_count> first;
  std::vector<std::uintptr_t> misses;
  std::vector<std::uintptr_t> strays;
  // Each is empty if it has no marks, or the job does not resume elements.
  element_marks failed_or_printed;
  element_marks others;
  element_runs for_cpu;  // in place of both, if a few elements need the CPU and nothing else has happened

  bool has(kernels::stop_group group) const { return first[group].where != nullptr; }
};

class stop_reader {
 public:
  // `marked_elements` is 0 if the elements need no marks.
  stop_reader(device_port& port, const gpu_code& code, std::int64_t marked_elements);

  // For one round's launches.
  kernels::stop_report report() const;
  // Waits for the round, and clears the board for the next. Nothing if no element stopped.
  std::optional<round_stops> collect();

 private:
  std::size_t bytes() const { return list_start() + list_room_ * sizeof(std::uint64_t); }
  std::size_t list_start() const { return head_bytes_ + 2 * mark_words_ * sizeof(std::uint32_t); }

  device_port& port_;
  const gpu_code& code_;
  std::size_t head_bytes_;
  std::size_t mark_words_;
  std::size_t list_room_;
  device_port::board_memory memory_;
};

// For the launches of a call that does not wait. Their stops are raised by some later call that does.
kernels::stop_report late_report(device_port& port, const gpu_code& code);

// Throws a kernel_error if a kernel has left a stop in the notice, which may be null.
void raise_late_stop(std::uint64_t* notice);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
