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

// Applies one thread's updates of wide rows in the order in which it gets them, but a few late, so that their
// rows are in the cache by then. The hardware cannot guess which row is next, though it does follow a long
// one.
class row_update_queue {
 public:
  struct update {
    std::int64_t row;
    std::int64_t index;
  };

  explicit row_update_queue(const job& job)
      : job_(job),
        run_(chosen_cpu_block(*job.code).run),
        slots_(static_cast<std::size_t>(job.code->description->bodies[body_named::update].slot_count)) {}

  void push(update next) {
    for (std::size_t k = 0; k < slots_; ++k)
      prefetch_bytes(local_of(k, next),
                     smaller(job_.loops->shape[1] * job_.loops->operands[k].stride_bytes[1], 512));
    if (pushed_ - applied_ == waiting_.size()) apply_oldest();
    waiting_[pushed_++ % waiting_.size()] = next;
  }

  void finish() {
    while (applied_ < pushed_) apply_oldest();
  }

 private:
  std::byte* local_of(std::size_t k, update next) const {
    const operand& array = job_.loops->operands[k];
    return array.data + (k == 0 ? next.row * job_.row_stride_bytes : next.index * array.stride_bytes[0]);
  }

  void apply_oldest() {
    const update oldest = waiting_[applied_++ % waiting_.size()];
    std::array<void*, max_operands> locals;
    for (std::size_t k = 0; k < slots_; ++k) locals[k] = local_of(k, oldest);
    run_(job_.state, locals.data(), job_.loops->shape[1], nullptr);
  }

  const job& job_;
  cpu_block_function run_;
  std::size_t slots_;
  std::array<update, 4> waiting_{};
  std::size_t pushed_ = 0;
  std::size_t applied_ = 0;
};

// The indices are few beside the updates, so each thread reads them all, and takes the rows that are its own.
inline void scatter_wide_rows(const job& job, int threads) {
  const auto first_column = std::make_unique<plan>(*job.loops);
  first_column->rank = 1;
  detail::job indices = job;
  indices.loops = first_column.get();
  const scatter_tiles tiles(indices, false);
  share_each(threads, cycles_worth_a_thread, [&](std::int64_t part) {
    row_update_queue queue(job);
    // A vector of one more type would add to the time that every user's file takes to compile.
    const scratch room(static_cast<std::size_t>(tiles.tile_size()) * sizeof(row_update_queue::update));
    auto* const own = reinterpret_cast<row_update_queue::update*>(room.data());
    std::int64_t index = 0;
    tiles.visit(0, tiles.count(), [&](const update_tile& tile) {
      // They are picked out first, and without a branch, which would often be mispredicted.
      std::size_t count = 0;
      for (std::int64_t i = 0; i < tile.width; ++i, ++index) {
        const std::int64_t row = tile.rows[i] < 0 ? tile.rows[i] + job.row_count : tile.rows[i];
        own[count] = {row, index};
        const std::size_t owner = part_of(static_cast<std::uint64_t>(row), static_cast<std::size_t>(threads));
        count += owner == static_cast<std::size_t>(part) ? 1 : 0;
      }
      for (const row_update_queue::update next : std::span(own, count)) queue.push(next);
    });
    queue.finish();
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
  // Cores that keep writing to one page slow one another down, even if each has its own cache lines.
  constexpr std::int64_t page_bytes = 4096;
  const double crowding_cycles = target_bytes <= page_bytes ? 30 : 0;
  const bool sharing_pays =
      owners >= 2 && sorting_cycles / threads + (cycles + crowding_cycles) / owners <= 0.8 * cycles;
  if (!updates.has_batches() || !sharing_pays)
    return tiles.visit(0, tiles.count(), [&](const update_tile& tile) { updates.apply(tile); });
  unsigned stretch_bits = std::bit_width(std::uint64_t{least_stretch}) - 1;
  while (stretch_bits < 12 && target_bytes >> stretch_bits >= std::int64_t{32} * threads) ++stretch_bits;
  shared_scatter(job, tiles, threads, target_bytes, stretch_bits).run();
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
