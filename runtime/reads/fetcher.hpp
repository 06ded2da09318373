// Decides what goes into one call's snapshot. It starts from what the same site needed last time, or else
// from the memory around the pointers that the captures hold, and it grows with each round's misses.
#pragma once

#include "frozen_copies.hpp"
#include "host_memory.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class fetcher {
 public:
  fetcher(device_port& port, const job& job) : port_(port), job_(job), code_(*job.code->gpu) {}

  // Reads the host's memory anew, unless a promise makes that needless. The snapshot will hold `written` too.
  void start(const capture_list& captures, const address_ranges& written);

  enum class growth : std::uint8_t { grew, nothing_to_add, too_slow };
  growth fetch(std::span<const std::uintptr_t> misses);

  const snapshot& current() const { return *current_; }
  // A map first tries without, since most data lies where it is expected, and the kernel is then faster.
  bool searches() const;
  bool has_met_gpu_memory() const { return wanted_.has_unmanaged; }

 private:
  bool add_known_ranges(const capture_list& captures);
  bool add_around(std::span<const std::uintptr_t> addresses, std::size_t radius);
  bool add_if_resident(std::uintptr_t address);
  void close_gaps(const memory_areas& areas);
  bool start_searching();
  void take();

  device_port& port_;
  const job& job_;
  const gpu_code& code_;
  frozen_copies* frozen_ = nullptr;
  std::size_t key_ = 0;
  bool is_first_call_ = false;  // with this key
  int round_ = 0;
  std::size_t closed_bytes_ = 0;
  wanted_memory wanted_;
  address_ranges essential_;  // the pages that this call is known to need
  std::shared_ptr<const snapshot> current_;
};

// The bytes of host memory that the site's last call on the same pointers needed, or 0.
std::size_t remembered_bytes(const gpu_code& code, const capture_list& captures);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
