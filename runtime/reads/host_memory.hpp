// Reads this process's memory at addresses that may be wild, unmapped or another thread's. The operating
// system does the reading, so that nothing faults, and no sanitizer takes it for the program's own access.
#pragma once

#include "address_ranges.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// The smallest page of any host. An AArch64 system may have pages of 16 or 64 KiB, but each of these pieces
// still lies in one page, and so is either all readable or not at all.
inline constexpr std::uintptr_t page_bytes = 4096;

inline address_range pages_around(address_range range) {
  return {range.begin / page_bytes * page_bytes, (range.end + page_bytes - 1) / page_bytes * page_bytes};
}

// Returns whether all of it could be read.
bool read_host_memory(std::uintptr_t from, void* to, std::size_t bytes) noexcept;

inline bool is_readable(std::uintptr_t address) {
  char byte = 0;
  return read_host_memory(address, &byte, 1);
}

// The process's readable areas at one moment. Two that touch stay apart, since one may be managed memory or a
// file.
class memory_areas {
 public:
  memory_areas();

  // The pages within `radius` bytes of a readable address, as far as they are in its area.
  address_range near(std::uintptr_t address, std::size_t radius) const;

 private:
  std::vector<address_range> areas_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
