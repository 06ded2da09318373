// What the pointers that lie in the host's memory lead to.
#pragma once

#include "regions.hpp"
#include "targets.hpp"

namespace ufunc::tool {

class host_pointers {
 public:
  explicit host_pointers(region_table& regions) : regions_(regions) {}

  // For a word that `load` reads at one of the offsets. `is_pointer` is false if it may be just a number.
  target_set held_at(const target& place, const Instruction& load, bool is_pointer);
  // For the data of a ufunc::array whose layout is there.
  target_set elements_at(const target& place, const Instruction& load, std::uint64_t item_bytes);
  // By their offsets.
  const std::map<std::int64_t, target>& in_constant(int index);

 private:
  target_set in_object(const target& place, const Instruction& load, bool is_pointer);

  region_table& regions_;
  std::map<int, std::map<std::int64_t, target>> constants_;
};

}  // namespace ufunc::tool
