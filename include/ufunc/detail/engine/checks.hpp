// What a call refuses, before it writes anything.
#pragma once

#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/engine/captures.hpp>
#include <ufunc/detail/layouts/overlap.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline bool is_written_memory(const argument& which) { return which.form.is_written() && which.has_memory(); }

inline void check_written_shape(const char* name, const argument& which, const shape& extents) {
  if (!is_written_memory(which)) return;
  if (which.inner_rank() > 0) check_inner_axes(name, which);
  bool fits = which.loop_rank() == extents.size();
  for (std::size_t axis = 0; fits && axis < extents.size(); ++axis)
    fits = which.array.extents[axis] == extents[axis];
  if (fits) return;
  fail<shape_error>(name, ": ", describe(which), ", is written, so it must have the result's shape ",
                    extents);
}

inline bool share_bytes(const argument& a, const argument& b, std::int64_t steps) {
  return share_bytes(a.array, a.form.item_bytes, b.array, b.form.item_bytes, steps);
}

inline void check_written_memory(const call& call, std::size_t index) {
  const argument& written = call.arguments[index];
  if (overlaps_itself(written.array, written.form.item_bytes, full_search)) {
    fail<shape_error>(call.code.name, ": ", describe(written),
                      ", is written, but some of its elements share memory, as a broadcast array's do");
  }
  for (const argument& other : call.arguments.first(index)) {
    if (!is_written_memory(other) || !share_bytes(other, written, full_search)) continue;
    fail<shape_error>(call.code.name, ": ", describe(other), ", and ", describe(written),
                      ", are both written, but share memory");
  }
}

// Where the function also follows pointers, or the table is an array, the output makes way instead.
inline void check_tables(const call& call, const capture_list& captures) {
  for (const found_capture& table : captures) {
    if (!is_table(table.form->kind) || table.form->kind == capture_kind::array || table.address == nullptr ||
        call.code.gpu->traits.looks_up)
      continue;
    const layout bytes = row_major(table.address, {}, table.bytes);
    for (const argument& written : call.arguments) {
      if (!is_written_memory(written) || !share_bytes(bytes, static_cast<std::int64_t>(table.bytes),
                                                      written.array, written.form.item_bytes, full_search))
        continue;
      fail<shape_error>(call.code.name, ": ", describe(written), ", shares memory with the captured table '",
                        table.name, "'; pass the table as a std::span parameter, or capture a copy");
    }
  }
}

inline void check_memory(const call& call) {
  for (std::size_t k = 0; k < call.arguments.size(); ++k) {
    if (call.arguments[k].has_memory()) check_alignment(call.code.name, call.arguments[k]);
    if (is_written_memory(call.arguments[k])) check_written_memory(call, k);
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
