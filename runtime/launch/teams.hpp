// How many threads share each element of a function that loops over rows.
#pragma once

#include "../kernels/parameters.hpp"
#include "../policy/policy.hpp"

#include <ufunc/detail/seams/plan.hpp>
#include <ufunc/detail/seams/record.hpp>

#include <algorithm>
#include <bit>
#include <optional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct row_sizes {
  std::int64_t count = 0;
  std::int64_t most_items = 0;
  std::int64_t longest_bytes = 0;  // of the spans that differ from element to element
  std::int64_t read_bytes = 0;     // of all of those that are only read
  std::int64_t shared_bytes =
      0;  // of the longest span that neighbouring elements share; -1 if there is no span
};

inline row_sizes rows_of(const site& description, const plan& loops) {
  row_sizes rows{.count = loops.size(), .shared_bytes = -1};
  for (int k = 0; k < loops.operand_count; ++k) {
    const slot& form = description.bodies[body_named::element].slots[k];
    const operand& array = loops.operands[static_cast<std::size_t>(k)];
    if (form.kind != slot_kind::span) continue;
    const std::int64_t bytes = array.span_length * form.item_bytes;
    const bool is_shared =
        rows.count > 1 && array.stride_bytes[static_cast<std::size_t>(loops.rank - 1)] == 0;
    rows.most_items = std::max(rows.most_items, array.span_length);
    rows.shared_bytes = std::max(rows.shared_bytes, is_shared ? bytes : 0);
    if (is_shared) continue;
    rows.longest_bytes = std::max(rows.longest_bytes, bytes);
    if (!form.is_written()) rows.read_bytes += bytes;
  }
  return rows;
}

struct team_choice {
  std::int64_t size = 1;
  std::int64_t block_teams = ufunc_kernels::block_threads;
  std::int64_t most_blocks = std::int64_t{1} << 22;
};

// Nothing if a thread with the plain loops does as well.
inline std::optional<team_choice> choose_teams(const policy& tuning, const device_limits& gpu,
                                               const row_traits& loops, const row_sizes& rows) {
  constexpr std::int64_t warp = ufunc_kernels::warp_threads;
  constexpr std::int64_t block = ufunc_kernels::block_threads;
  constexpr std::int64_t sector_bytes = 32;
  // Only a kernel knows how long a captured table is.
  const std::int64_t longest = rows.shared_bytes < 0 ? warp * tuning.row_thread_bytes
                                                     : std::max(rows.longest_bytes, rows.shared_bytes);
  if (longest < sector_bytes || longest >= row_bytes_limit) return std::nullopt;
  if (!loops.has_teams) return team_choice{};
  const auto floor_of = [](std::int64_t count) {
    return static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(count, 1))));
  };
  const auto team_for = [&](std::int64_t bytes) {
    return std::clamp<std::int64_t>(floor_of(bytes / tuning.row_thread_bytes),
                                    bytes >= 2 * sector_bytes ? 2 : 1,
                                    loops.keeps_order ? block : ufunc_kernels::most_team_threads);
  };
  // A larger team gets no sooner through a row that keeps its order, so all such teams should be resident at
  // once. The kernel's registers are limited so that a multiprocessor just holds the largest team.
  const std::int64_t most_threads =
      loops.keeps_order ? ufunc_kernels::most_team_threads : 2 * tuning.row_threads;
  const std::int64_t to_fill_gpu = floor_of(most_threads * gpu.multiprocessors / rows.count);
  // What a team repeats must not outweigh what it shares, in which a byte takes as long as several
  // operations.
  const auto items = static_cast<double>(rows.most_items);
  const double byte_operations =
      tuning.operations_a_second * gpu.multiprocessors / std::max(gpu.memory_bytes_a_second, 1e11);
  const double shared = items * double{loops.shared_item_operations} +
                        byte_operations * static_cast<double>(rows.longest_bytes);
  const double repeated =
      1 + double{loops.repeated_operations} + items * double{loops.repeated_item_operations};
  const std::int64_t to_coalesce =
      std::min(team_for(rows.longest_bytes), floor_of(static_cast<std::int64_t>(shared / repeated)));
  // All but one of a team wait while values are carried in order, so its size then costs time.
  // That counts for less if there are other loops. And a thread that reads several spans takes a shorter
  // stretch of each, so it takes more threads to use the memory well.
  const int ordered_team =
      tuning.ordered_team * (loops.loops > 1 || rows.read_bytes > rows.longest_bytes ? 2 : 1);
  std::int64_t size =
      std::min<std::int64_t>(to_coalesce, loops.keeps_order ? ordered_team : tuning.unordered_team);
  size = std::min(std::max(size, to_fill_gpu), team_for(longest));

  // Rows that are read again should stay in the first-level cache. So fewer are taken at a time, by larger
  // teams.
  const std::int64_t cached_rows = tuning.reread_bytes / std::max<std::int64_t>(rows.read_bytes, 1);
  const std::int64_t largest =
      loops.keeps_order ? std::min<std::int64_t>(to_coalesce, tuning.ordered_reread_team) : to_coalesce;
  const bool keeps_rows = loops.loops > 1 && 2 * cached_rows * largest >= tuning.row_threads;
  while (keeps_rows && size < largest && cached_rows * size < tuning.row_threads) size *= 2;

  team_choice chosen{.size = size, .block_teams = size > warp ? 1 : tuning.row_block / size};
  if (keeps_rows && cached_rows * size < ufunc_kernels::most_team_threads)
    chosen.most_blocks = std::max<std::int64_t>(1, cached_rows / chosen.block_teams) * gpu.multiprocessors;
  return chosen;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
