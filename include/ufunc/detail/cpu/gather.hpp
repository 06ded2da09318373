// Moves a tile of an operand to and from the dense array of locals that a block works on.
#pragma once

#include <ufunc/detail/cpu/strided_copy.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Whether one element's bytes in memory are already its local.
inline bool is_local_in_place(const slot& form, const operand& array) {
  if (form.kind != slot_kind::memory) return false;
  std::int64_t stride = form.item_bytes;
  for (std::size_t axis = form.core_rank; axis-- > 0; stride *= form.core_shape[axis]) {
    if (form.core_shape[axis] != 1 && array.core_stride_bytes[axis] != stride) return false;
  }
  return true;
}

// Whether a tile's bytes in memory are already its dense array of locals.
inline bool is_dense(const slot& form, const operand& array, patch tile, std::int64_t rows,
                     std::int64_t columns) {
  const auto bytes = static_cast<std::int64_t>(form.local_bytes());
  return is_local_in_place(form, array) && (columns == 1 || tile.column_stride_bytes == bytes) &&
         (rows == 1 || tile.row_stride_bytes == columns * bytes);
}

// `move(in_array, in_locals, bytes)` for each separate piece of an element: the whole, or each item of its
// core.
template <class Move>
void for_each_piece(const slot& form, const operand& array, patch tile, std::byte* locals,
                    std::int64_t columns, const Move& move) {
  const auto local_bytes = static_cast<std::int64_t>(form.local_bytes());
  patch dense{locals, columns * local_bytes, local_bytes};
  if (is_local_in_place(form, array)) return move(tile, dense, form.local_bytes());
  std::array<std::uint32_t, max_core_axes> index{};
  for (std::size_t item = form.core_items(); item > 0; --item, dense.data += form.item_bytes) {
    move(tile, dense, std::size_t{form.item_bytes});
    for (std::size_t axis = form.core_rank; axis-- > 0; index[axis] = 0) {
      tile.data = offset_by(tile.data, array.core_stride_bytes[axis]);
      if (++index[axis] < form.core_shape[axis]) break;
      tile.data = offset_by(tile.data, -array.core_stride_bytes[axis] * form.core_shape[axis]);
    }
  }
}

template <class Local, class Make>
void write_addresses(patch tile, std::int64_t rows, std::int64_t columns, std::byte* locals,
                     const Make& make) {
  auto* next = reinterpret_cast<Local*>(locals);
  for (std::int64_t row = 0; row < rows; ++row) {
    std::byte* address = offset_by(tile.data, row * tile.row_stride_bytes);
    UFUNC_DETAIL_UNROLL(4)
    for (std::int64_t column = 0; column < columns; ++column) {
      *next++ = make(address);
      address = offset_by(address, tile.column_stride_bytes);
    }
  }
}

// What a buffer holds, so that a broadcast operand is gathered once and not for every tile.
struct gathered {
  const std::byte* data = nullptr;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool operator==(const gathered&) const = default;
};

// Fills `locals`, row-major, for a slot of any kind.
inline void gather(const slot& form, const operand& array, patch tile, std::int64_t rows,
                   std::int64_t columns, std::byte* locals) {
  if (form.kind == slot_kind::coordinate) {
    write_addresses<std::int64_t>(tile, rows, columns, locals,
                                  [](std::byte* address) { return reinterpret_cast<std::int64_t>(address); });
  } else if (form.kind == slot_kind::span) {
    const auto length = static_cast<std::size_t>(array.span_length);
    write_addresses<span_local>(tile, rows, columns, locals,
                                [length](std::byte* address) { return span_local{address, length}; });
  } else {
    for_each_piece(form, array, tile, locals, columns,
                   [&](patch in_array, patch in_locals, std::size_t bytes) {
                     copy_patch(in_array, in_locals, rows, columns, bytes);
                   });
  }
}

// Writes back a memory slot's locals: those that `stored` selects, or all if it is null.
inline void write_back(const slot& form, const operand& array, patch tile, std::int64_t rows,
                       std::int64_t columns, std::byte* locals, const bool* stored) {
  for_each_piece(form, array, tile, locals, columns, [&](patch in_array, patch in_locals, std::size_t bytes) {
    if (stored == nullptr) return copy_patch(in_locals, in_array, rows, columns, bytes);
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t column = 0; column < columns; ++column) {
        if (!stored[row * columns + column]) continue;
        std::memcpy(in_array.data + row * in_array.row_stride_bytes + column * in_array.column_stride_bytes,
                    in_locals.data + (row * columns + column) * in_locals.column_stride_bytes, bytes);
      }
    }
  });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
