// What the CPU's loops hand to a batch body. See site.hpp.
#pragma once

#include <ufunc/detail/seams/site.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A strip is this many positions of a reduction of pairs. Each leaf is the same either on all lines or at all
// positions, and is given as zeros on the other side, so a local is the `or` of the line's and the
// position's.
inline constexpr std::size_t strip_positions = 8;

// The room for a leaf's locals in a strip.
constexpr std::size_t strip_bytes(const slot& leaf) {
  return (strip_positions * leaf.local_bytes() + 7) / 8 * 8;
}

inline constexpr std::int64_t longest_batched_segment = 256;

// The body leaves the result of an empty segment alone.
struct segment_batch {
  const std::byte* values;  // the accumulator at the first offset, and those after it
  const std::int64_t* offsets;
  std::int64_t count;
};

// Update i goes to `row * row_stride_bytes + i * step_bytes`, where a negative row has `row_count` added.
struct update_batch {
  const std::int64_t* rows;
  void* const* values;  // a dense array of locals for each value leaf
  std::int64_t count;
  std::int64_t row_count;
  std::int64_t row_stride_bytes;
  std::int64_t step_bytes;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
