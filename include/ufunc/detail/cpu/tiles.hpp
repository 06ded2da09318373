// Cuts a plan into small 2-D tiles that are kind to the cache, and walks them.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline constexpr std::int64_t cache_line_bytes = 64;

[[gnu::always_inline]] inline void prefetch_bytes(const std::byte* first, std::int64_t bytes) {
  for (std::int64_t at = 0; at < bytes; at += cache_line_bytes) __builtin_prefetch(first + at);
}

// A tile's columns run along the plan's last axis and its rows along one other, if it has several rows.
struct tiling {
  std::size_t row_axis = 0;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  bool whole_rows = false;  // rows are short, so a tile is best run as one dense stretch
  axis_values tile_counts{};
  std::int64_t count = 1;
};

constexpr std::int64_t smaller(std::int64_t a, std::int64_t b) { return a < b ? a : b; }

// The axis along which some operand that jumps along the last axis is dense; the last axis if there is none.
inline std::size_t transposed_axis(const plan& loops) {
  const auto last = static_cast<std::size_t>(loops.rank - 1);
  for (const operand& array :
       std::span(loops.operands.data(), static_cast<std::size_t>(loops.operand_count))) {
    if (magnitude(array.stride_bytes[last]) < 2 * cache_line_bytes) continue;
    for (std::size_t axis = last; axis-- > 0;) {
      if (array.stride_bytes[axis] != 0 && magnitude(array.stride_bytes[axis]) < cache_line_bytes)
        return axis;
    }
  }
  return last;
}

// `capacity` is the most elements in a tile, unless an operand is transposed: then it is 4 times that. With
// `keeps_order` the tiles, and the elements of each, follow the plan's row-major order.
inline tiling make_tiling(const plan& loops, std::int64_t capacity, bool keeps_order = false) {
  const auto last = static_cast<std::size_t>(loops.rank - 1);
  const std::int64_t width = loops.shape[last];
  tiling tiles;
  tiles.row_axis = keeps_order ? last : transposed_axis(loops);
  tiles.columns = smaller(width, capacity);
  if (last > 0 && width < 64 && 2 * width <= capacity) {
    tiles.whole_rows = true;
    tiles.row_axis = last - 1;
    for (std::size_t axis = last - 1;
         !keeps_order && axis-- > 0 && loops.shape[tiles.row_axis] * width < 64;) {
      if (loops.shape[axis] > loops.shape[tiles.row_axis]) tiles.row_axis = axis;
    }
    tiles.rows = smaller(loops.shape[tiles.row_axis], capacity / width);
  } else if (tiles.row_axis != last) {
    // A tile is about square, so that both sides move several cache lines at a time.
    tiles.rows = smaller(loops.shape[tiles.row_axis], capacity >= 1024 ? 64 : smaller(32, capacity));
    const std::int64_t room = 4 * capacity / tiles.rows;
    tiles.columns = smaller(width, room >= 16 ? room / 16 * 16 : room);
  }
  for (std::size_t axis = 0; axis <= last; ++axis) {
    const std::int64_t row_step = axis == tiles.row_axis ? tiles.rows : 1;
    tiles.tile_counts[axis] = divide_up(loops.shape[axis], axis == last ? tiles.columns : row_step);
    tiles.count *= tiles.tile_counts[axis];
  }
  return tiles;
}

// Elements at two strides.
struct patch {
  std::byte* data;
  std::int64_t row_stride_bytes;
  std::int64_t column_stride_bytes;

  patch at(std::int64_t row, std::int64_t column) const {
    return {data + row * row_stride_bytes + column * column_stride_bytes, row_stride_bytes,
            column_stride_bytes};
  }
  patch transposed() const { return {data, column_stride_bytes, row_stride_bytes}; }
};

class tile_cursor {
 public:
  tile_cursor(const plan& loops, const tiling& tiles, std::int64_t first_tile)
      : loops_(loops), tiles_(tiles), last_(static_cast<std::size_t>(loops.rank - 1)) {
    for (std::size_t axis = last_ + 1; axis-- > 0; first_tile /= tiles.tile_counts[axis]) {
      corner_[axis] = first_tile % tiles.tile_counts[axis] * step(axis);
    }
  }

  void advance() {
    for (std::size_t axis = last_ + 1; axis-- > 0; corner_[axis] = 0) {
      corner_[axis] += step(axis);
      if (corner_[axis] < loops_.shape[axis]) return;
    }
  }

  std::int64_t rows() const {
    return smaller(tiles_.rows, loops_.shape[tiles_.row_axis] - corner_[tiles_.row_axis]);
  }
  std::int64_t columns() const { return smaller(tiles_.columns, loops_.shape[last_] - corner_[last_]); }

  patch patch_of(const operand& array) const {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis <= last_; ++axis) offset += corner_[axis] * array.stride_bytes[axis];
    return {offset_by(array.data, offset), array.stride_bytes[tiles_.row_axis], array.stride_bytes[last_]};
  }

 private:
  std::int64_t step(std::size_t axis) const {
    if (axis == last_) return tiles_.columns;
    return axis == tiles_.row_axis ? tiles_.rows : 1;
  }

  const plan& loops_;
  const tiling& tiles_;
  std::size_t last_;
  axis_values corner_{};
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
