// A block that comes in two parts: lean code for the elements that keep to the usual paths, and a whole block
// for those that leave them. ufuncc describes the two, and the runtime puts them together.
#pragma once

#include <ufunc/detail/seams/record.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct lean_progress {
  std::int64_t done;   // the elements before this one are finished, and no other is touched
  std::uint64_t left;  // a bit for each lane that has left, of the group that starts there
};

// Like a CPU block, but it takes whole groups of lanes only, and ends at the first group in which an element
// leaves. It has no effect but its results, so any element can be run again.
using lean_function = void (*)(const void* state, void* const* locals, std::int64_t count, bool* stored,
                               lean_progress* progress);

inline constexpr std::size_t turn_lock_bytes = 64;

struct partial_block {
  lean_function lean;  // null if no element could finish in it
  const cpu_block_function* whole;
  void* turn_lock;  // zeros at first; null unless elements may write globals, and so must take turns
  std::uint32_t lanes;
  std::uint32_t slot_count;
  std::uint32_t written_slots;  // a bit for each
  bool reads_written_globals;   // so the lean code must not run during a turn
  bool may_wait_for_setup;      // so an element that leaves may spare the next ones the need to
  // The whole block also runs the elements that the lean code has finished, so that a debugger or a sanitizer
  // sees them. The lean code's results stand.
  bool repeats_elements;
  std::array<std::uint32_t, max_operands> local_bytes;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
