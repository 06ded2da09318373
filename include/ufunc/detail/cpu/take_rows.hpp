// Takes whole rows on the CPU. One copy for each row is several times faster than a gather of its elements.
#pragma once

#include <ufunc/detail/cpu/share_work.hpp>
#include <ufunc/detail/cpu/tiles.hpp>

#include <cstring>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// An array whose elements after the indexed axis lie next to each other.
struct source_rows {
  layout planes;  // the axes before the indexed one
  std::int64_t count = 0;
  std::int64_t stride_bytes = 0;
  std::int64_t bytes = 0;  // of one row
};

// For rows of `Bytes` to twice as many bytes. Two moves that overlap cost less than a call.
template <std::size_t Bytes>
void copy_short_row(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::memcpy(to, from, Bytes);
  std::memcpy(to + bytes - Bytes, from + bytes - Bytes, Bytes);
}

inline void copy_row(std::byte* to, const std::byte* from, std::size_t bytes) {
  if (bytes < 4 || bytes > 32) return static_cast<void>(std::memcpy(to, from, bytes));
  if (bytes >= 16) return copy_short_row<16>(to, from, bytes);
  bytes >= 8 ? copy_short_row<8>(to, from, bytes) : copy_short_row<4>(to, from, bytes);
}

// The indices have been checked. `target` is row-major, and shares no bytes with them or with the source.
template <class Index>
void take_rows_on_cpu(const source_rows& source, std::span<const Index> indices, std::byte* target) {
  // Rows lie anywhere, so the hardware cannot foresee them. It does follow a long row from its start.
  const std::int64_t fetched_bytes =
      source.bytes < 8 * cache_line_bytes ? source.bytes : 8 * cache_line_bytes;
  const std::int64_t rows_ahead = 32 / divide_up(fetched_bytes, cache_line_bytes);
  const std::int64_t count = std::ssize(indices);
  const auto take_range = [&](std::int64_t begin, std::int64_t end) {
    const std::int64_t bytes = source.bytes;
    const auto offset_of_row = [first = indices.data(), rows = source.count,
                                stride = source.stride_bytes](std::int64_t position) {
      const auto row = static_cast<std::int64_t>(first[position]);
      return (row < 0 ? row + rows : row) * stride;
    };
    for (std::byte* to = target + begin * bytes; begin < end;) {
      const std::byte* const plane = source.planes.data + position_offset(source.planes, begin / count);
      for (std::int64_t next = begin % count; next < count && begin < end; ++next, ++begin, to += bytes) {
        if (next + rows_ahead < count) {
          const std::byte* const later = plane + offset_of_row(next + rows_ahead);
          prefetch_bytes(later, fetched_bytes);
          __builtin_prefetch(later + fetched_bytes - 1);
        }
        copy_row(to, plane + offset_of_row(next), static_cast<std::size_t>(bytes));
      }
    }
  };
  share_work({element_count(source.planes.extents) * count, 10 + static_cast<double>(source.bytes) / 4, true},
             take_range);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
