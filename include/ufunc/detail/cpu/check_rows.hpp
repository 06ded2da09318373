// Checks the indices of `at` on the CPU, before anything is written.
#pragma once

#include <ufunc/detail/cpu/scatter_tiles.hpp>

#include <limits>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Whether all are from 0 to `row_count - 1`, whichever sign their type has. Any other sets the top bit here,
// in a form that even SSE2 has vectors for.
template <class Word>
bool are_plainly_in_range(const void* indices, std::int64_t count, std::int64_t row_count) {
  // NOLINTNEXTLINE(modernize-use-using): g++ would drop the attribute
  typedef Word words __attribute__((vector_size(16)));
  const auto last =
      static_cast<Word>(smaller(row_count - 1, std::numeric_limits<std::make_signed_t<Word>>::max()));
  const auto* next = static_cast<const std::byte*>(indices);
  std::size_t left = static_cast<std::size_t>(count) * sizeof(Word);
  words signs{};
  for (; left >= cache_line_bytes; left -= cache_line_bytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(next) + 2048));
    UFUNC_DETAIL_UNROLL(4)
    for (std::size_t part = 0; part < cache_line_bytes / sizeof(words); ++part, next += sizeof(words)) {
      words some;
      std::memcpy(&some, next, sizeof some);
      signs |= some | (last - some);
    }
  }
  Word all = 0;
  for (std::size_t lane = 0; lane < sizeof(words) / sizeof(Word); ++lane) all |= signs[lane];
  for (Word one = 0; left > 0; left -= sizeof one, next += sizeof one) {
    std::memcpy(&one, next, sizeof one);
    all |= one | (last - one);
  }
  return all >> (8 * sizeof(Word) - 1) == 0;
}

// For a dense array of indices, which then need not be turned into rows first. False proves nothing.
inline bool are_plainly_in_range(const job& job) {
  const plan& loops = *job.loops;
  const slot& form = job.code->description->bodies[body_named::row].slots[0];
  const operand& array = loops.operands[static_cast<std::size_t>(loops.operand_count - 1)];
  if (loops.rank != 1 || form.kind != slot_kind::memory || (form.item_bytes != 4 && form.item_bytes != 8) ||
      array.stride_bytes[0] != form.item_bytes)
    return false;
  const auto check =
      form.item_bytes == 4 ? are_plainly_in_range<std::uint32_t> : are_plainly_in_range<std::uint64_t>;
  std::atomic<bool> are_all{true};
  share_work({loops.shape[0], form.item_bytes / 8.0, true}, [&](std::int64_t begin, std::int64_t end) {
    if (!check(array.data + begin * form.item_bytes, end - begin, job.row_count))
      are_all.store(false, std::memory_order_relaxed);
  });
  return are_all.load(std::memory_order_relaxed);
}

inline void check_rows_on_cpu(const job& job, const shape& target, bool are_lazy) {
  if (!are_lazy && are_plainly_in_range(job)) return;
  const scatter_tiles tiles(job, false);
  share_work({tiles.count(), static_cast<double>(tiles.tile_size()), true},
             [&](std::int64_t begin, std::int64_t end) {
               tiles.visit(begin, end, [&](const update_tile& tile) {
                 const std::int64_t count = tile.height * tile.width;
                 if (are_plainly_in_range<std::uint64_t>(tile.rows, count, target[0])) return;
                 for (std::int64_t i = 0; i < count; ++i) checked_index("at", tile.rows[i], 0, target);
               });
             });
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
