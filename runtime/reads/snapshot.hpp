// A snapshot is the GPU's copy of some ranges of the host's memory, with the sorted list of mappings in which
// kernels look addresses up. The list also has the ranges that are in GPU memory already, which map to
// themselves.
#pragma once

#include "address_ranges.hpp"
#include "device_port.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct wanted_memory {
  address_ranges host;         // whole pages
  address_ranges resident;     // allocations in this GPU's memory, or in managed memory
  bool has_unmanaged = false;  // among those
  bool needs_search = false;   // some address was not in the mapping that was expected for it
};

class snapshot {
 public:
  // Null if some of the host's ranges can no longer be read, or have become a GPU's.
  static std::shared_ptr<const snapshot> take(device_port& port, wanted_memory wanted,
                                              device_port::lifetime how_long);

  const wanted_memory& contents() const { return contents_; }
  storage* owner() const { return buffer_.get(); }
  void describe(kernels::links& links) const;
  // Empty if the address is not in the snapshot.
  kernels::mapping mapping_at(std::uintptr_t address) const;

 private:
  wanted_memory contents_;
  std::vector<kernels::mapping> mappings_;
  std::shared_ptr<storage> buffer_;  // the list, and then the copies
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
