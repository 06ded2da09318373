// Walks the elements that kernels have not finished.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>
#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline std::int64_t count_elements(const element_runs& runs) {
  std::int64_t count = 0;
  for (const element_run& run : runs) count += run.count;
  return count;
}

// Takes the first few elements away.
inline element_runs take_first_elements(element_runs& runs, std::int64_t count) {
  element_runs taken;
  auto next = runs.begin();
  while (next != runs.end() && count > 0) {
    const std::int64_t part = taken.emplace_back(element_run{next->first, smaller(count, next->count)}).count;
    count -= part;
    *next = {next->first + part, next->count - part};
    if (next->count == 0) ++next;
  }
  runs.erase(runs.begin(), next);
  return taken;
}

inline std::byte* address_of_element(const plan& loops, const operand& array, std::int64_t element) {
  std::int64_t offset = 0;
  for (auto axis = static_cast<std::size_t>(loops.rank); --axis > 0; element /= loops.shape[axis])
    offset += element % loops.shape[axis] * array.stride_bytes[axis];
  return offset_by(array.data, offset + element * array.stride_bytes[0]);
}

// Calls `visit(part)` for each piece of the runs that lies in one row, as a plan of one axis.
template <class Visit>
void for_each_row_of(const plan& loops, std::span<const element_run> runs, const Visit& visit) {
  const auto last = static_cast<std::size_t>(loops.rank - 1);
  const auto part = std::make_unique<plan>(loops);
  part->rank = 1;
  for (const element_run& run : runs) {
    for (std::int64_t first = run.first; first < run.first + run.count; first += part->shape[0]) {
      part->shape[0] = smaller(run.first + run.count - first, loops.shape[last] - first % loops.shape[last]);
      for (std::size_t k = 0; k < static_cast<std::size_t>(loops.operand_count); ++k) {
        part->operands[k].data = address_of_element(loops, loops.operands[k], first);
        part->operands[k].stride_bytes[0] = loops.operands[k].stride_bytes[last];
      }
      visit(*part);
    }
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
