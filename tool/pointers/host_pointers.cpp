// See host_pointers.hpp.
#include "host_pointers.hpp"

#include "../ir/aggregates.hpp"

namespace ufunc::tool {
namespace {

using detail::capture_kind;

// The first item's, for offsets that step through items.
std::int64_t sample_offset(const offsets& at) {
  return at.is_bounded || at.first >= 0 ? at.first : (at.first % at.stride + at.stride) % at.stride;
}

// The offsets that a pointer which steps from `at.first` can be expected to take: those in the arrays around
// there.
std::vector<std::int64_t> likely_offsets(const offsets& at, const object_layout& layout) {
  constexpr std::size_t most = 257;
  std::vector<array_member> stretches;
  if (at.is_bounded)
    stretches.push_back(
        {static_cast<std::uint64_t>(at.first), static_cast<std::uint64_t>(at.last - at.first + 1)});
  for (const array_member& array : layout.arrays) {
    if (!at.is_bounded && (array.holds(at.first) || array.holds(at.first + at.stride)))
      stretches.push_back(array);
  }
  std::vector<std::int64_t> found;
  for (const array_member& stretch : stretches) {
    const auto begin = static_cast<std::int64_t>(stretch.offset);
    const std::int64_t stride = std::max<std::int64_t>(at.stride, 1);
    for (std::int64_t next = begin + ((at.first - begin) % stride + stride) % stride;
         stretch.holds(next) && found.size() < most; next += stride)
      found.push_back(next);
  }
  return found;
}

}  // namespace

const std::map<std::int64_t, target>& host_pointers::in_constant(int index) {
  const auto [entry, is_new] = constants_.try_emplace(index);
  if (!is_new) return entry->second;
  auto& variable = *cast<GlobalVariable>(regions_[index].symbol);
  const llvm::DataLayout& layout = variable.getParent()->getDataLayout();
  if (!variable.getInitializer()->needsRelocation()) return entry->second;
  for_each_scalar(*variable.getInitializer(), 0, layout,
                  [&, &pointers = entry->second](Constant& scalar, std::uint64_t offset) {
                    if (isa<llvm::ConstantData>(scalar)) return;
                    const auto [symbol, within] = address_in(scalar, layout);
                    pointers[static_cast<std::int64_t>(offset)] = {
                        symbol != nullptr ? regions_.of(*symbol) : regions_.unknown(), {within, within}};
                  });
  return entry->second;
}

target_set host_pointers::held_at(const target& place, const Instruction& load, bool is_pointer) {
  const region& memory = regions_[place.region];
  target_set found;
  if (memory.what == region::kind::unknown) {
    found.add({place.region});
  } else if (memory.what == region::kind::constant) {
    for (const auto& [offset, held] : in_constant(place.region)) {
      if (place.at.includes(offset)) found.add(held);
    }
    found.is_sure = false;  // it may hold an address as a plain number
  } else if (memory.is_object() && memory.layout != nullptr) {
    return in_object(place, load, is_pointer);
  } else if (is_pointer || memory.layout == nullptr || !memory.layout->pointers.empty()) {
    found.add({regions_.pointee(place.region, sample_offset(place.at), place.at.is_exact(), load)});
  }
  return found;
}

target_set host_pointers::in_object(const target& place, const Instruction& load, bool is_pointer) {
  const object_layout& layout = *regions_[place.region].layout;
  const auto is_in_array = [&](std::int64_t offset) {
    return llvm::any_of(layout.arrays, [&](const array_member& array) { return array.holds(offset); });
  };
  target_set found;
  // The known bits of an index may allow far more than the object holds, and then say no more than its stride
  // does.
  const bool is_inside = place.at.is_exact() ||
                         (place.at.is_bounded && static_cast<std::uint64_t>(place.at.last) < layout.bytes);
  found.is_sure = is_inside;
  llvm::SmallDenseSet<std::int64_t> described;
  bool may_be_raw = false;
  for (const pointer_field& field : layout.pointers) {
    const auto meets = [&](std::uint64_t offset) {
      const auto at = static_cast<std::int64_t>(offset);
      return place.at.includes(at) && (is_inside || is_in_array(at));
    };
    if (field.kind == capture_kind::pointee) {
      may_be_raw |= meets(field.offset);
      continue;
    }
    if (meets(field.offset)) {
      found.add({regions_.behind(place.region, field)});
      described.insert(static_cast<std::int64_t>(field.offset));
    }
    if (field.kind == capture_kind::vector && meets(field.extent_offset)) {
      const int table = regions_.behind(place.region, field);
      const auto item_bytes = static_cast<std::int64_t>(std::max<std::uint64_t>(1, regions_[table].bytes));
      found.add({table, offsets{}.plus_any_multiple_of(item_bytes)});
      described.insert(static_cast<std::int64_t>(field.extent_offset));
    }
  }
  const std::vector<std::int64_t> likely =
      likely_offsets(is_inside ? place.at : place.at.plus_any_multiple_of(0), layout);
  const auto other = llvm::find_if(likely, [&](std::int64_t offset) { return !described.contains(offset); });
  const bool is_outside = static_cast<std::uint64_t>(place.at.first) >= layout.bytes;
  if ((likely.empty() || other != likely.end()) && (is_pointer || may_be_raw || is_outside))
    found.add({regions_.pointee(place.region, other != likely.end() ? *other : sample_offset(place.at),
                                place.at.is_exact(), load)});
  return found;
}

target_set host_pointers::elements_at(const target& place, const Instruction& load,
                                      std::uint64_t item_bytes) {
  const region& memory = regions_[place.region];
  target_set found;
  const bool is_described = memory.what == region::kind::capture && memory.is_object() &&
                            memory.layout != nullptr && place.at.is_exact();
  const pointer_field* field = is_described ? field_at(*memory.layout, place.at.first) : nullptr;
  // An array inside a union may not be there at all.
  if (field != nullptr && !field->is_in_union) {
    found.add(
        {regions_.elements_of_array(place.region, static_cast<std::uint64_t>(place.at.first), item_bytes)});
    return found;
  }
  return held_at(place, load, true);
}

}  // namespace ufunc::tool
