// See element_marks.hpp.
#include "element_marks.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

void append(element_runs& runs, std::int64_t first, std::int64_t count) {
  if (runs.empty() || runs.back().first + runs.back().count < first) runs.push_back({first, 0});
  runs.back().count = first + count - runs.back().first;
}

// For a few thousand elements std::sort takes as long as all the rest of finishing them.
void sort_by_digits(std::vector<std::uint64_t>& elements, std::uint64_t limit) {
  constexpr int digit_bits = 9;
  std::vector<std::uint64_t> sorted(elements.size());
  for (int shift = 0; limit >> shift != 0; shift += digit_bits) {
    std::array<std::uint32_t, 1 << digit_bits> starts{};
    for (const std::uint64_t element : elements) ++starts[(element >> shift) % starts.size()];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint64_t element : elements)
      sorted[starts[(element >> shift) % starts.size()]++] = element;
    elements.swap(sorted);
  }
}

}  // namespace

element_marks either(element_marks marks, const element_marks& more) {
  if (marks.empty()) return more;
  for (std::size_t word = 0; word < more.size(); ++word) marks[word] |= more[word];
  return marks;
}

element_marks marks_of(const element_runs& runs, std::int64_t element_count) {
  element_marks marks(static_cast<std::size_t>(element_count + 31) / 32);
  for (const element_run& run : runs) {
    for (std::int64_t at = run.first, count = 0; at < run.first + run.count; at += count) {
      count = std::min(32 - at % 32, run.first + run.count - at);
      marks[static_cast<std::size_t>(at / 32)] |= ~0U >> (32 - count) << at % 32;
    }
  }
  return marks;
}

element_runs runs_of(const element_marks& marks) {
  element_runs runs;
  for (std::size_t index = 0; index < marks.size(); ++index) {
    for (std::uint64_t word = marks[index]; word != 0;) {
      const int start = std::countr_zero(word);
      const int count = std::countr_one(word >> start);
      append(runs, static_cast<std::int64_t>(index) * 32 + start, count);
      word = word >> (start + count) << (start + count);
    }
  }
  return runs;
}

element_runs runs_of_list(std::vector<std::uint64_t> elements, std::uint64_t element_count) {
  sort_by_digits(elements, element_count);
  element_runs runs;
  runs.reserve(elements.size());
  for (const std::uint64_t element : elements) append(runs, static_cast<std::int64_t>(element), 1);
  return runs;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
