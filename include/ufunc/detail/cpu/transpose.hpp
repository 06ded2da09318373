// Copies a patch whose columns are dense to one whose rows are, in squares that are transposed in registers.
#pragma once

#include <ufunc/detail/cpu/tiles.hpp>

#include <cstring>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Every x86-64 and AArch64 processor has vectors of this size.
inline constexpr std::size_t square_side_bytes = 16;

// Each round interleaves the first half of the vectors with the second, as in a riffle shuffle. With 4 lanes,
// abcd efgh ijkl mnop becomes aibj ckdl emfn gohp, and then aeim bfjn cgko dhlp.
template <class Word, std::size_t... Lane>
void transpose_square(const std::byte* from, std::int64_t from_stride_bytes, std::byte* to,
                      std::int64_t to_stride_bytes, std::index_sequence<Lane...> /*lanes*/) {
  using vector [[gnu::vector_size(square_side_bytes)]] = Word;
  constexpr std::size_t side = sizeof...(Lane);
  vector lines[side];
  (std::memcpy(&lines[Lane], from + std::int64_t{Lane} * from_stride_bytes, sizeof(vector)), ...);
  UFUNC_DETAIL_UNROLL(2)
  for (std::size_t done = 1; done < side; done *= 2) {
    const vector before[side]{lines[Lane]...};
    UFUNC_DETAIL_UNROLL(2)
    for (std::size_t k = 0; k < side / 2; ++k) {
      lines[2 * k] = vector{before[k + Lane % 2 * side / 2][Lane / 2]...};
      lines[2 * k + 1] = vector{before[k + Lane % 2 * side / 2][(side + Lane) / 2]...};
    }
  }
  (std::memcpy(to + std::int64_t{Lane} * to_stride_bytes, &lines[Lane], sizeof(vector)), ...);
}

// Both extents are multiples of a square's side.
template <class Word>
void transpose_squares(patch from, patch to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t item = sizeof(Word);
  constexpr std::int64_t side = square_side_bytes / sizeof(Word);
  // The hardware does not foresee so many short runs. Fetching further ahead would overflow a set of the
  // cache when the stride is a power of two. Tuned with nchw_to_nhwc on an EPYC.
  constexpr std::int64_t columns_ahead = 8;
  std::int64_t fetched = 0;
  for (std::int64_t column = 0; column < columns; column += side) {
    for (; fetched < smaller(column + side + columns_ahead, columns); ++fetched)
      prefetch_bytes(from.at(0, fetched).data, rows * item);
    for (std::int64_t row = 0; row < rows; row += side) {
      transpose_square<Word>(from.data + column * from.column_stride_bytes + row * item,
                             from.column_stride_bytes, to.data + row * to.row_stride_bytes + column * item,
                             to.row_stride_bytes,
                             std::make_index_sequence<square_side_bytes / sizeof(Word)>{});
    }
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
