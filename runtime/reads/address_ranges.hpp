// A set of addresses, as sorted ranges that neither overlap nor touch.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

struct address_range {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  std::size_t bytes() const { return end - begin; }
  bool holds(std::uintptr_t address) const { return address >= begin && address < end; }
};

class address_ranges {
 public:
  auto begin() const { return ranges_.begin(); }
  auto end() const { return ranges_.end(); }
  bool empty() const { return ranges_.empty(); }

  std::size_t bytes() const {
    std::size_t total = 0;
    for (const address_range range : ranges_) total += range.bytes();
    return total;
  }

  // Empty if none holds the address.
  address_range around(std::uintptr_t address) const {
    const auto found = std::ranges::upper_bound(ranges_, address, {}, &address_range::end);
    return found != ranges_.end() && found->holds(address) ? *found : address_range{};
  }
  bool holds(std::uintptr_t address) const { return around(address).bytes() != 0; }

  // Returns whether the set has grown.
  bool add(address_range added) {
    if (added.bytes() == 0 || around(added.begin).end >= added.end) return false;
    const auto first = std::ranges::lower_bound(ranges_, added.begin, {}, &address_range::end);
    const auto last = std::ranges::upper_bound(ranges_, added.end, {}, &address_range::begin);
    if (first != last)
      added = {std::min(added.begin, first->begin), std::max(added.end, std::prev(last)->end)};
    ranges_.insert(ranges_.erase(first, last), added);
    return true;
  }

 private:
  std::vector<address_range> ranges_;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
