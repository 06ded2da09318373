// Writes large results past the caches. An ordinary store first reads the line that it is about to replace,
// which is a quarter of axpy's traffic. A block fills a small buffer instead, and that is streamed out.
#pragma once

#include <ufunc/detail/cpu/tiles.hpp>
#include <ufunc/detail/layouts/scratch.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Elsewhere the buffer would be copied out with ordinary stores, which only adds work.
#ifdef __x86_64__
inline constexpr bool has_streaming_stores = true;
#else
inline constexpr bool has_streaming_stores = false;
#endif

// Whether a page in the middle of the array has been used before. Unless the array is dense and runs
// forwards, the page may not be its own, and the answer is only a guess.
inline bool is_resident(void* array, std::size_t bytes) {
  std::byte* middle = static_cast<std::byte*>(array) + bytes / 2;
  middle -= reinterpret_cast<std::uintptr_t>(middle) % static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
  unsigned char state = 0;
  const int callers_errno = errno;
  const bool is_mapped = mincore(middle, 1, &state) == 0;
  errno = callers_errno;
  return is_mapped && (state & 1) != 0;
}

// Returns a bit for each slot that is best streamed. A small call may stay in a cache, and a costly function
// does not wait on memory, so neither streams. Nor does an array that is also read, or one whose pages the
// system has just cleared, because its lines are in the cache already.
inline std::uint32_t slots_to_stream(std::span<const slot> slots, const cpu_block& code, void* const* arrays,
                                     std::size_t element_bytes, std::int64_t count) {
  constexpr std::size_t least_bytes = std::size_t{64} << 20;
  constexpr std::size_t most_element_bytes = 256;
  constexpr float least_bytes_a_cycle = 8;  // on 16 cores of a Xeon, streaming slows atan2 by a quarter
  if (!has_streaming_stores) return 0;
  if (static_cast<std::size_t>(count) * element_bytes < least_bytes || element_bytes > most_element_bytes ||
      code.cycles * least_bytes_a_cycle > static_cast<float>(element_bytes))
    return 0;
  std::uint32_t chosen = 0;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    bool is_read = false;
    for (std::size_t other = 0; other < slots.size(); ++other)
      is_read |= slots[other].is_read() && arrays[other] == arrays[k];
    if (!is_read && is_resident(arrays[k], static_cast<std::size_t>(count) * slots[k].local_bytes()))
      chosen |= 1U << k;
  }
  return chosen;
}

#ifdef __x86_64__
// The target is whole cache lines.
inline void stream_lines(const std::byte* from, std::byte* to, std::size_t bytes) {
  using vector [[gnu::vector_size(16), gnu::may_alias]] = float;
  UFUNC_DETAIL_UNROLL(4)
  for (std::size_t at = 0; at < bytes; at += sizeof(vector)) {
    vector items;
    __builtin_memcpy(&items, from + at, sizeof items);
    asm volatile("movntps {%1, %0|%0, %1}" : "=m"(*reinterpret_cast<vector*>(to + at)) : "x"(items));
  }
}
// Streamed stores are not ordered with the later ones that tell another thread of them.
inline void finish_streaming() { asm volatile("sfence" ::: "memory"); }
#else
inline void stream_lines(const std::byte* from, std::byte* to, std::size_t bytes) {
  __builtin_memcpy(to, from, bytes);
}
inline void finish_streaming() {}
#endif

// Writes a dense buffer to the rows of a patch. The parts of lines at a row's ends get ordinary stores.
inline void stream_rows(const std::byte* from, patch to, std::int64_t rows, std::int64_t row_bytes) {
  if (to.row_stride_bytes == row_bytes) row_bytes *= std::exchange(rows, 1);
  const auto bytes = static_cast<std::size_t>(row_bytes);
  for (std::int64_t row = 0; row < rows; ++row, from += bytes) {
    std::byte* const target = to.at(row, 0).data;
    const std::size_t gap = (0 - reinterpret_cast<std::uintptr_t>(target)) % cache_line_bytes;
    const std::size_t head = gap < bytes ? gap : bytes;
    const std::size_t tail = bytes - (bytes - head) % cache_line_bytes;
    if (head > 0) __builtin_memcpy(target, from, head);
    stream_lines(from + head, target + head, tail - head);
    if (tail < bytes) __builtin_memcpy(target + tail, from + tail, bytes - tail);
  }
}

// Runs a block over dense arrays. Those of `wanted` are streamed if their lines start at the same elements.
inline void run_streaming(std::span<const slot> slots, const cpu_block& code, const void* state,
                          std::array<void*, max_operands> arrays, std::int64_t count, std::uint32_t wanted) {
  // The best of 256 and 1024 floats on a Xeon: reading and writing then overlap.
  constexpr std::int64_t piece_bytes = 1024;
  const auto bytes_of = [&](std::size_t k) { return static_cast<std::int64_t>(slots[k].local_bytes()); };
  const auto starts_line = [&](std::size_t k, std::int64_t element) {
    return (reinterpret_cast<std::intptr_t>(arrays[k]) + element * bytes_of(k)) % cache_line_bytes == 0;
  };
  const auto advance = [&](std::int64_t elements) {
    for (std::size_t k = 0; k < slots.size(); ++k)
      arrays[k] = static_cast<std::byte*>(arrays[k]) + elements * bytes_of(k);
    count -= elements;
  };

  const auto leader = static_cast<std::size_t>(__builtin_ctz(wanted));
  std::int64_t head = 0;
  while (head < smaller(count, cache_line_bytes) && !starts_line(leader, head)) ++head;
  if (head > 0) code.run(state, arrays.data(), head, nullptr);
  advance(head);

  const std::int64_t piece = divide_up(piece_bytes, cache_line_bytes * bytes_of(leader)) * cache_line_bytes;
  std::array<std::size_t, max_operands + 1> offsets{};
  for (std::size_t k = 0; k < slots.size(); ++k) {
    const bool is_streamed = (wanted >> k & 1) != 0 && starts_line(k, 0);
    offsets[k + 1] =
        offsets[k] + (is_streamed ? scratch::padded(static_cast<std::size_t>(piece * bytes_of(k))) : 0);
  }
  const scratch buffers(offsets[slots.size()]);
  std::array<void*, max_operands> locals;
  while (count >= piece) {
    for (std::size_t k = 0; k < slots.size(); ++k)
      locals[k] = offsets[k + 1] > offsets[k] ? buffers.data() + offsets[k] : arrays[k];
    code.run(state, locals.data(), piece, nullptr);
    for (std::size_t k = 0; k < slots.size(); ++k) {
      if (locals[k] != arrays[k])
        stream_lines(buffers.data() + offsets[k], static_cast<std::byte*>(arrays[k]),
                     static_cast<std::size_t>(piece * bytes_of(k)));
    }
    advance(piece);
  }
  finish_streaming();
  if (count > 0) code.run(state, arrays.data(), count, nullptr);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
