// The GPU's copies of the host memory that a loop writes.
//
// Captures that overlap share one copy, so a write through one is seen through the other. The host's memory
// stays as it is until the loop has ended well, and then takes only the items that have changed. So a loop
// can start again, and other threads may use the rest of a table meanwhile.
#pragma once

#include "snapshot.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

class written_copies {
 public:
  struct host_range {
    address_range range;
    std::size_t write_granule;  // 0 if it is only read
  };

  // Reads the written ranges, and those that overlap them.
  void start(std::span<const host_range> captured);
  bool empty() const { return copies_.empty(); }
  const address_ranges& ranges() const { return ranges_; }

  // Before each round. A range that the snapshot holds is put there, so that look-ups see the writes too.
  void upload(device_port& port, const snapshot* looked_up);
  // What takes one of the ranges' addresses to its copy.
  std::uintptr_t shift_at(std::uintptr_t address) const { return copy_at(address).shift; }

  void write_back(device_port& port) const;

 private:
  struct copy {
    address_range range;
    std::unique_ptr<host_storage> original;
    std::shared_ptr<storage> buffer = nullptr;
    std::uintptr_t shift = 0;
  };

  const copy& copy_at(std::uintptr_t address) const;

  address_ranges ranges_;
  std::vector<copy> copies_;
  address_ranges written_;
  std::size_t write_granule_ = 8;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
