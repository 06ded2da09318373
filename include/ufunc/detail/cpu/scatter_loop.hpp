// `at` on the CPU, on one thread or on as many as gain.
#pragma once

#include <ufunc/detail/cpu/private_scatter.hpp>
#include <ufunc/detail/cpu/shared_scatter.hpp>

#include <bit>
#include <memory>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Whether each index stands for a long, dense run of the target and of the values.
inline bool updates_wide_rows(const job& job) {
  const plan& loops = *job.loops;
  const body& update = job.code->description->bodies[body_named::update];
  if (loops.rank != 2 || loops.shape[1] < 16 || loops.operands[0].stride_bytes[0] != 0 ||
      magnitude(job.row_stride_bytes) < loops.shape[1] * update.slots[0].item_bytes)
    return false;
  for (int k = 0; k < loops.operand_count; ++k) {
    const operand& array = loops.operands[static_cast<std::size_t>(k)];
    const bool suits =
        k < update.slot_count
            ? is_dense(update.slots[k], array, {array.data, 0, array.stride_bytes[1]}, 1, loops.shape[1])
            : array.stride_bytes[1] == 0;
    if (!suits) return false;
  }
  return true;
}

// The indices are few beside the updates, so each thread reads them all, and takes the rows that are its own.
inline void scatter_wide_rows(const job& job, int threads) {
  const auto first_column = std::make_unique<plan>(*job.loops);
  first_column->rank = 1;
  detail::job indices = job;
  indices.loops = first_column.get();
  const scatter_tiles tiles(indices, false);
  const cpu_block_function update = chosen_cpu_block(*job.code).run;
  const auto slots = static_cast<std::size_t>(job.code->description->bodies[body_named::update].slot_count);
  struct own_update {
    std::int64_t row;
    std::int64_t index;
  };
  const auto local_of = [&](std::size_t k, own_update next) {
    const operand& array = job.loops->operands[k];
    return array.data + (k == 0 ? next.row * job.row_stride_bytes : next.index * array.stride_bytes[0]);
  };
  // The hardware cannot guess which rows a thread takes next, but it does follow a long one.
  const auto prefetch = [&](own_update next) {
    for (std::size_t k = 0; k < slots; ++k) {
      const std::int64_t bytes = smaller(job.loops->shape[1] * job.loops->operands[k].stride_bytes[1], 512);
      for (std::int64_t at = 0; at < bytes; at += cache_line_bytes)
        __builtin_prefetch(local_of(k, next) + at);
    }
  };
  share_each(threads, cycles_worth_a_thread, [&](std::int64_t part) {
    constexpr std::size_t ahead = 4;
    std::array<void*, max_operands> locals;
    // The last few updates of a tile wait for the next tile, so that all are prefetched in good time.
    std::vector<own_update> waiting(static_cast<std::size_t>(tiles.tile_size()) + ahead + 1);
    std::size_t count = 0;
    const auto apply = [&](std::size_t position) {
      for (std::size_t k = 0; k < slots; ++k) locals[k] = local_of(k, waiting[position]);
      update(job.state, locals.data(), job.loops->shape[1], nullptr);
    };
    std::int64_t index = 0;
    tiles.visit(0, tiles.count(), [&](const update_tile& tile) {
      const std::size_t prefetched = count;
      for (std::int64_t i = 0; i < tile.width; ++i, ++index) {
        const std::int64_t row = tile.rows[i] < 0 ? tile.rows[i] + job.row_count : tile.rows[i];
        waiting[count] = {row, index};
        count += part_of(static_cast<std::uint64_t>(row), static_cast<std::size_t>(threads)) ==
                         static_cast<std::size_t>(part)
                     ? 1
                     : 0;
      }
      for (std::size_t position = prefetched; position < count; ++position) {
        prefetch(waiting[position]);
        if (position >= ahead) apply(position - ahead);
      }
      if (count <= ahead) return;
      std::copy(&waiting[count - ahead], &waiting[count], waiting.data());
      count = ahead;
    });
    for (std::size_t position = 0; position < count; ++position) apply(position);
  });
}

inline void scatter_on_cpu(const job& job, copiable_target copiable = {}) {
  const scatter_tiles tiles(job, true);
  const updater updates(job);
  const double cycles = 2 + static_cast<double>(chosen_cpu_block(*job.code).cycles);
  const algebra known = job.code->description->known;
  const bool is_pure =
      chosen_cpu_block(*job.code).is_pure || allows_atomic_sum(known) || known == algebra::sum_in_order;
  const auto threads = static_cast<int>(
      smaller(is_pure ? threads_worth(cycles * static_cast<double>(job.loops->size()) / 4) : 1,
              shared_scatter::most_parts));
  if (updates_wide_rows(job)) return scatter_wide_rows(job, threads);
  if (const std::int64_t copies = private_scatter::copies_worth(job.loops->size(), copiable.bytes, threads))
    return private_scatter(job, tiles, copiable, copies).run();
  std::int64_t target_bytes = magnitude(job.row_stride_bytes) * job.row_count;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(job.loops->rank); ++axis)
    target_bytes += magnitude(job.loops->operands[0].stride_bytes[axis]) * (job.loops->shape[axis] - 1);
  // Sorting and handing over take about this long for each update, and a part is at least a pair of cache
  // lines.
  constexpr double sorting_cycles = 10;
  constexpr std::int64_t least_stretch = 128;
  const auto owners = static_cast<double>(smaller(threads, divide_up(target_bytes, least_stretch)));
  const bool sharing_pays = owners >= 2 && sorting_cycles / threads + cycles / owners <= 0.8 * cycles;
  if (!updates.has_batches() || !sharing_pays)
    return tiles.visit(0, tiles.count(), [&](const update_tile& tile) { updates.apply(tile); });
  unsigned stretch_bits = std::bit_width(std::uint64_t{least_stretch}) - 1;
  while (stretch_bits < 12 && target_bytes >> stretch_bits >= std::int64_t{32} * threads) ++stretch_bits;
  shared_scatter(job, tiles, threads, target_bytes, stretch_bits).run();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
