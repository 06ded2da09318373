// How a site's kernels are shaped: a pure function of its slots and its work, which the tool uses to print
// them and the runtime to launch them. The figures are tuned on an H100, with `tests/bench/run`.
#pragma once

#include "parameters.hpp"

#include <ufunc/detail/seams/plan.hpp>

#include <algorithm>
#include <bit>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// A thread takes `groups` groups of `lanes` neighbouring elements.
struct thread_work {
  unsigned lanes = 1;
  unsigned groups = 1;
  constexpr unsigned elements() const { return lanes * groups; }
};

static_assert(ufunc_kernels::most_axes == max_axes && ufunc_kernels::most_core_axes == max_core_axes);

inline constexpr unsigned vector_bytes = ufunc_kernels::vector_bytes;

constexpr int operand_count_of(const site& description) {
  const int first = description.bodies[body_named::first].slot_count;
  return description.kind == family::scatter ? first + description.bodies[body_named::row].slot_count - 1
                                             : first;
}

// What the lanes of a slot must be aligned to, to move as vectors.
constexpr unsigned vector_alignment(const slot& form, unsigned lanes) {
  const auto bytes = static_cast<unsigned>(form.local_bytes()) * lanes | vector_bytes;
  return bytes & -bytes;
}

// `bytes_in_flight` is what a thread should have asked of memory before it waits.
constexpr thread_work work_for(const site& description, float operations, unsigned most_lanes,
                               unsigned bytes_in_flight) {
  unsigned read = 0;
  unsigned written = 0;
  unsigned all = 0;
  unsigned widest = 1;
  for (int k = 0; k < operand_count_of(description); ++k) {
    const slot& form = slot_of_operand(description, k);
    const auto bytes = static_cast<unsigned>(form.local_bytes());
    all += bytes;
    if (form.kind != slot_kind::memory) continue;
    (form.is_read() ? read : written) += bytes;
    if (description.kind == family::map || form.is_read()) widest = std::max(widest, bytes);
  }
  // Beyond these a thread runs out of registers, or the copies of a long function cost build time for
  // nothing.
  const auto fits = [&](unsigned elements) {
    return elements * all <= 256 && static_cast<float>(elements) * operations <= 1200;
  };
  thread_work work;
  while (work.lanes < most_lanes && work.lanes * widest % vector_bytes != 0 && fits(2 * work.lanes))
    work.lanes *= 2;
  const unsigned moved = std::max(read != 0 ? read : written, 1U);
  while (work.elements() < 16 && work.groups < 4 && work.elements() * moved < bytes_in_flight &&
         fits(2 * work.elements()))
    work.groups *= 2;
  return work;
}

constexpr bool has_flat_kernel(const site& description) {
  const body& element = description.bodies[body_named::element];
  return element.slot_count > 0 &&
         std::all_of(element.slots, element.slots + element.slot_count,
                     [](const slot& form) { return form.kind == slot_kind::memory; });
}

constexpr thread_work flat_work(const site& description, float operations) {
  return work_for(description, operations, 16, 32);
}

// Some of its operands are likely to be broadcast, and so to bring no bytes. A body that can be resumed has
// loads of its own, and each copy of it takes long to build.
constexpr thread_work strided_work(const site& description, float operations, bool can_resume) {
  // A loop finds its own addresses, which coalesce only if neighbouring threads have neighbouring positions.
  if (description.is_loop()) return {};
  return work_for(description, operations, 4, can_resume ? 32 : 64);
}

// For the operands of a stencil, which are views of one array that start at different places.
constexpr bool has_shifted_kernel(const site& description, float operations) {
  std::size_t read_bytes = 0;
  int reads = 0;
  for (int k = 0; k < operand_count_of(description); ++k) {
    const slot& form = slot_of_operand(description, k);
    if (form.is_written()) continue;
    if (reads++ > 0 && form.local_bytes() != read_bytes) return false;
    read_bytes = form.local_bytes();
  }
  return has_flat_kernel(description) && reads >= 4 && operations <= 200;
}

// Its loads mostly find the same bytes, so a thread needs more of them in flight.
constexpr unsigned shifted_lanes(const site& description, float operations) {
  return work_for(description, operations, 4, 192).elements();
}

// A thread's share of each step of a loop over rows: `groups` runs of `lanes` neighbouring items. A loop that
// keeps its order takes one long run if it can, since each run costs an exchange between threads.
constexpr thread_work loop_work(unsigned widest_item, unsigned loaded_bytes, unsigned held_bytes,
                                float operations, bool wants_one_run) {
  const auto fits = [&](unsigned items) {
    return items <= 16 && items * held_bytes <= 192 && static_cast<float>(items) * operations <= 800;
  };
  thread_work work;
  while (work.lanes * widest_item % vector_bytes != 0 && fits(2 * work.lanes)) work.lanes *= 2;
  while (work.groups < 4 && work.elements() * std::max(loaded_bytes, widest_item) < 64 &&
         fits(2 * work.elements()))
    work.groups *= 2;
  return wants_one_run ? thread_work{work.elements(), 1} : work;
}

struct fold_work {
  thread_work each;
  unsigned value_bytes = 0;
  bool is_light = false;  // bound by memory, and so worth a second kernel for the common layouts
};

// Shared memory must hold an accumulator for each warp and one more, in the 48 KiB that need no opt-in.
inline constexpr unsigned largest_accumulator = 4096;

constexpr fold_work fold_work_of(const site& description, float operations) {
  const unsigned bytes = description.accumulator().item_bytes;
  thread_work work = work_for(description, operations, 4, 64);
  while (work.elements() > 1 &&
         work.elements() * bytes > (description.kind == family::scan ? 64 : (bytes <= 16 ? 256 : 128)))
    (work.groups > 1 ? work.groups : work.lanes) /= 2;
  return {work, bytes, operations <= 100 && bytes <= 16};
}

// A wide accumulator, such as argmax's, leaves no instructions to spare for a tiling that is known only at
// launch.
constexpr bool has_dense_reduce(const fold_work& work) {
  return work.is_light && work.value_bytes > ufunc_kernels::most_spread_bytes && work.each.groups > 1;
}

// A leaf's room in the shared memory of a kernel for pairs, for one position.
constexpr unsigned staged_bytes(const slot& form) {
  const auto bytes = static_cast<unsigned>(form.local_bytes());
  return bytes <= vector_bytes ? std::bit_ceil(bytes)
                               : (bytes + vector_bytes - 1) / vector_bytes * vector_bytes;
}

// The room of the operands from `first` to `end`.
constexpr unsigned staged_bytes(const site& description, int first, int end) {
  unsigned bytes = 0;
  for (int k = first; k < end; ++k) bytes += staged_bytes(slot_of_operand(description, k));
  return bytes;
}

constexpr unsigned staged_bytes(const site& description) {
  return staged_bytes(description, 0, operand_count_of(description) - 1);
}

// The positions that a thread of that kernel folds between two visits to its stack, or 0 if there is none.
constexpr unsigned pairs_run(const site& description, float operations) {
  int arrays = 0;
  for (int k = 0; k + 1 < operand_count_of(description); ++k)
    arrays += slot_of_operand(description, k).kind != slot_kind::coordinate ? 1 : 0;
  if (arrays < 2 || staged_bytes(description) > 160 || description.accumulator().item_bytes > 48) return 0;
  return std::bit_floor(static_cast<unsigned>(std::clamp(1600 / (operations + 1), 1.0F, 16.0F)));
}

// How the kernels for `in_order` take a chain of values. See ordered_fold.cuh.
struct chain_work {
  unsigned alone = 1;     // the values that a thread loads at a time for its own chain
  unsigned together = 0;  // and for one that its warp shares; 0 if they are too large for shared memory
};

constexpr chain_work chain_work_of(unsigned loaded_bytes, unsigned shared_bytes, float operations) {
  const unsigned bytes = std::max({loaded_bytes, shared_bytes, 1U});
  const unsigned most = std::min(64 / bytes, static_cast<unsigned>(400 / (operations + 1)));
  const unsigned alone = std::bit_floor(std::clamp(most, 1U, 8U));
  return {alone, shared_bytes > 160 ? 0 : std::min(alone, 4U)};
}

constexpr chain_work fold_chain_work(const site& description, float operations) {
  return chain_work_of(staged_bytes(description), description.accumulator().item_bytes, operations);
}

constexpr unsigned update_value_bytes(const site& description) {
  return staged_bytes(description, 1, description.bodies[body_named::update].slot_count);
}

constexpr chain_work update_chain_work(const site& description, float operations) {
  return chain_work_of(update_value_bytes(description) + 4, update_value_bytes(description), operations);
}

// What a thread of `compress` has on its way from memory at a time.
struct compress_work {
  thread_work dense_mask;  // no lanes, if the mask is too heavy for that to pay
  unsigned strided_mask = 1;
  unsigned values = 1;
};

constexpr compress_work compress_work_of(const site& description, float operations) {
  const unsigned mask_bytes =
      std::max(staged_bytes(description, description.bodies[body_named::value].slot_count,
                            operand_count_of(description)),
               1U);
  const unsigned lanes = mask_bytes <= 2 ? 16 : 8;
  const unsigned groups = std::clamp(std::bit_floor(64 / (lanes * mask_bytes)), 1U, 2U);
  return {{mask_bytes <= 24 && operations <= 60 ? lanes : 0, groups},
          chain_work_of(mask_bytes, 0, operations).alone,
          chain_work_of(update_value_bytes(description), 0, operations).alone};
}

// A tile of a sort of long lines. It must fit in the 48 KiB of shared memory that need no opt-in.
struct sort_tile {
  unsigned threads = ufunc_kernels::block_threads;
  unsigned items = 1;  // of a thread
  unsigned resident_blocks = 1;
  unsigned shared_bytes = 0;

  constexpr unsigned size() const { return threads * items; }
};

constexpr sort_tile sort_tile_of(const site& description) {
  const unsigned bytes = description.bodies[body_named::element].slots[0].item_bytes;
  const bool gives_positions = description.known == algebra::argsort;
  sort_tile tile{.items = bytes <= 4 ? (gives_positions ? 24U : 32U) : 128 / bytes,
                 .resident_blocks = gives_positions ? 3U : 4U};
  tile.shared_bytes = (tile.threads / 8 + 8) * ufunc_kernels::digit_values + 112 +
                      tile.size() * std::max(bytes, gives_positions ? 4U : 1U);
  return tile;
}

// How a block groups the updates of `at` by target. See grouped_updates.cuh.
struct grouping_work {
  unsigned updates = 1;      // that a thread has at a time
  unsigned value_bytes = 0;  // of an update's values in shared memory; 0 if they are too large for it
};

constexpr grouping_work grouping_work_of(const site& description) {
  const unsigned bytes = update_value_bytes(description);
  constexpr unsigned room = 96;
  if (bytes > room) return {8, 0};
  return {std::min(8U, std::bit_floor(room / std::max(bytes, 1U))), bytes};
}

// Left alone, the compiler spends registers on a fold's rare cases, and too few blocks are resident. 0 leaves
// it alone. A sprawling map, such as a library's function with all of its callees, would likewise get the
// registers of its worst branch. With 3 blocks GSL's hypergeometric function is over twice as fast on an
// H200.
constexpr unsigned least_resident_blocks(const site& description, float operations, bool sprawls) {
  if (description.kind == family::map) return sprawls ? 3 : 0;
  if (!is_fold(description.kind) || !fold_work_of(description, operations).is_light) return 0;
  return description.kind == family::segments ? 5 : 4;
}

// A warp whose lanes' results are wider than a vector writes them through shared memory, so that each store
// fills whole sectors. It reads far wider operands that way too, to spare the first-level cache. This is the
// room that a thread needs for that, or 0.
constexpr unsigned exchange_bytes(const site& description, unsigned lanes) {
  unsigned most = 0;
  for (int k = 0; k < operand_count_of(description) && lanes > 1; ++k) {
    const slot& form = slot_of_operand(description, k);
    const auto bytes = static_cast<unsigned>(form.local_bytes()) * lanes;
    const bool is_worth_it = form.is_written() ? bytes > vector_bytes && bytes <= 96 &&
                                                     !description.bodies[body_named::element].masked
                                               : bytes > 64 && bytes <= 160;
    if (is_worth_it && bytes % vector_bytes == 0) most = std::max(most, bytes);
  }
  return most;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
