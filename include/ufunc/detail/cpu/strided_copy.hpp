// Copies between host arrays of any strides, over bytes.
#pragma once

#include <ufunc/detail/cpu/share_work.hpp>
#include <ufunc/detail/cpu/transpose.hpp>

#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// `Bytes` is the item's size, or 0 for one that only `item_bytes` knows.
template <std::size_t Bytes>
void copy_items(patch from, patch to, std::int64_t rows, std::int64_t columns, std::size_t item_bytes) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::byte* source = from.data + row * from.row_stride_bytes;
    std::byte* target = to.data + row * to.row_stride_bytes;
    UFUNC_DETAIL_UNROLL(4)
    for (std::int64_t column = 0; column < columns; ++column) {
      std::memcpy(target + column * to.column_stride_bytes, source + column * from.column_stride_bytes,
                  Bytes == 0 ? item_bytes : Bytes);
    }
  }
}

// Repeats the first item of each dense row along it, doubling the part that is done.
inline void fill_rows(patch from, patch to, std::int64_t rows, std::size_t row_bytes,
                      std::size_t item_bytes) {
  for (std::int64_t row = 0; row < rows; ++row) {
    std::byte* target = to.data + row * to.row_stride_bytes;
    std::memcpy(target, from.data + row * from.row_stride_bytes, item_bytes);
    for (std::size_t done = item_bytes; done < row_bytes; done *= 2) {
      std::memcpy(target + done, target, done < row_bytes - done ? done : row_bytes - done);
    }
  }
}

// The source's columns are dense, and the target's rows.
template <class Word>
void copy_transposed(patch from, patch to, std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t side = square_side_bytes / sizeof(Word);
  const std::int64_t whole_rows = rows / side * side;
  const std::int64_t whole_columns = columns / side * side;
  transpose_squares<Word>(from, to, whole_rows, whole_columns);
  if (whole_rows < rows)
    copy_items<sizeof(Word)>(from.at(whole_rows, 0), to.at(whole_rows, 0), rows - whole_rows, whole_columns,
                             0);
  if (whole_columns < columns) {
    copy_items<sizeof(Word)>(from.at(0, whole_columns).transposed(), to.at(0, whole_columns).transposed(),
                             columns - whole_columns, rows, 0);
  }
}

// The two patches share no bytes.
inline void copy_patch(patch from, patch to, std::int64_t rows, std::int64_t columns,
                       std::size_t item_bytes) {
  const auto item = static_cast<std::int64_t>(item_bytes);
  if (to.column_stride_bytes == item && from.column_stride_bytes == 0 && columns >= 64) {
    return fill_rows(from, to, rows, static_cast<std::size_t>(columns) * item_bytes, item_bytes);
  }
  if ((item == 4 || item == 8) && rows >= 4 && columns >= 4) {
    const auto copy = item == 4 ? copy_transposed<std::uint32_t> : copy_transposed<std::uint64_t>;
    if (from.row_stride_bytes == item && to.column_stride_bytes == item) return copy(from, to, rows, columns);
    if (from.column_stride_bytes == item && to.row_stride_bytes == item)
      return copy(from.transposed(), to.transposed(), columns, rows);
  }
  if (to.column_stride_bytes == item && from.column_stride_bytes == item) {
    item_bytes *= static_cast<std::size_t>(columns);
    columns = 1;
  }
  // The inner loop should be long, and should not be the one in which a side jumps furthest.
  const auto jump = [&](std::int64_t patch::* stride) {
    return magnitude(from.*stride) + magnitude(to.*stride);
  };
  if (rows > 1 &&
      (columns < 8 || (rows >= 8 && jump(&patch::row_stride_bytes) < jump(&patch::column_stride_bytes)))) {
    from = from.transposed();
    to = to.transposed();
    std::swap(rows, columns);
  }
  switch (item_bytes) {
    case 1: return copy_items<1>(from, to, rows, columns, item_bytes);
    case 2: return copy_items<2>(from, to, rows, columns, item_bytes);
    case 4: return copy_items<4>(from, to, rows, columns, item_bytes);
    case 8: return copy_items<8>(from, to, rows, columns, item_bytes);
    case 12: return copy_items<12>(from, to, rows, columns, item_bytes);
    case 16: return copy_items<16>(from, to, rows, columns, item_bytes);
    default: return copy_items<0>(from, to, rows, columns, item_bytes);
  }
}

// Operand 0 to operand 1, on as many threads as it is worth.
inline void copy_on_host(const plan& loops, std::size_t item_bytes) {
  const auto item = static_cast<std::int64_t>(item_bytes);
  const bool is_transposed = transposed_axis(loops) != static_cast<std::size_t>(loops.rank - 1);
  const tiling tiles = make_tiling(loops, divide_up(is_transposed ? 4096 : 65536, item));
  const double tile_cycles = static_cast<double>(tiles.rows * tiles.columns * item) / 4;
  share_work({tiles.count, tile_cycles, true}, [&](std::int64_t begin, std::int64_t end) {
    tile_cursor cursor(loops, tiles, begin);
    for (std::int64_t tile = begin; tile < end; ++tile, cursor.advance()) {
      copy_patch(cursor.patch_of(loops.operands[0]), cursor.patch_of(loops.operands[1]), cursor.rows(),
                 cursor.columns(), item_bytes);
    }
  });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
