// Every figure by which calls are placed and launches are shaped, for each architecture. None of them changes
// a result, but for the grouping in `accumulate` and in sums that a function allows to be reordered. `ufuncc
// --policy` prints them. What is fixed when a kernel is built is in kernels/kernel_shape.hpp.
#pragma once

#include "device_limits.hpp"

#include <ufunc/detail/seams/cost_policy.hpp>

#include <array>
#include <span>
#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Counts of threads, warps and blocks are for one multiprocessor. The defaults are in terms of the card's own
// limits, and leave out each trick that would do harm if it did not fit.
struct policy {
  int architecture = 0;
  int resident_threads = 1024;
  double operations_a_second = 1e11;
  double bus_bytes_a_second = 25e9;

  // Maps. A large, light kernel may claim shared memory that it never uses, so that fewer blocks are
  // resident.
  int idle_shared_bytes = 0;
  double most_idle_demand =
      0;               // a thread's operations and wait, times the bytes a second of a multiprocessor
  int tile_rows = 64;  // for transposed operands; the two change places if rows are misaligned
  int tile_columns = 32;
  int small_tile_rows = 32;  // for aligned rows, if that many columns fill two sectors
  int small_tile_columns = 16;

  // Rows.
  int row_thread_bytes = 64;  // the least share of a row that is worth a thread
  int ordered_team = 4;       // for loops that keep their order, if there are rows enough
  int unordered_team = 128;   // for the others
  int row_block = 128;        // the threads of a block that holds several teams
  int row_threads = 768;      // teams grow until there are this many
  int reread_bytes = 0;       // the room in the first-level cache for rows that are read more than once
  int ordered_reread_team = 64;

  // Folds.
  int reduce_side_bits = 6;
  int reduce_along_bits = 5;  // of a tile's panels, where memory is denser along the positions
  int reduce_across_bits = 7;
  int reduce_blocks = 16;  // tiles shrink until there are this many
  int pairs_blocks = 32;
  int scan_side_bits = 7;
  int scan_chain_bits = 6;  // a chain keeps up with memory if this many tiles lie side by side
  int segment_warps = 128;
  int lone_chains = 24;  // from this many folds in order on, neighbouring lines get a thread each, not a warp

  // Scatter.
  int private_sum_bytes = 24576;
  int grouping_blocks = 4;
  int unwatched_updates = 16384;  // keep the GPU busy while the host learns whether an index was bad
  int ordered_batch_bits = 25;    // of the indices that `at` in order sorts at a time
  int ordered_band_bits = 31;     // of the rows that it tells apart in one sort

  // Sorts.
  int counted_line_items = 64;   // the longest line that is sorted by counting
  int packed_line_items = 1024;  // and that shares a block with others
  int digit_count_blocks = 8;
  int narrow_position_bits = 32;  // longer lines carry their positions in two words
};

// Those that differ. Any other is treated as the nearest older one.
inline constexpr std::array known_architectures{75, 80, 86, 89, 90, 100, 120};

// Only 90 has been measured, on an H100 and an H200. The rates of the others are two thirds of the peak of
// their usual cards, as they are there, and their buses are those cards'.
constexpr policy policy_for(int architecture) {
  policy chosen{.architecture = architecture};
  const auto describe = [&](int first, int threads, int cache_kib, double operations, double bus) {
    if (architecture < first) return;
    chosen.resident_threads = threads;
    chosen.reread_bytes = cache_kib << 10;
    chosen.operations_a_second = operations;
    chosen.bus_bytes_a_second = bus;
  };
  describe(0, 1024, 64, 0.6e11, 12e9);
  describe(80, 2048, 192, 0.6e11, 25e9);
  describe(86, 1536, 128, 1.4e11, 25e9);
  describe(89, 1536, 128, 2e11, 25e9);
  describe(90, 2048, 256, 1.5e11, 50e9);
  describe(100, 2048, 256, 1.5e11, 50e9);
  describe(120, 1536, 128, 2e11, 50e9);
  chosen.row_threads = chosen.resident_threads * 3 / 8;
  if (architecture == 90) {
    chosen.idle_shared_bytes = 38 << 10;
    chosen.most_idle_demand = 16.8e12;
  }
  return chosen;
}

constexpr cost_policy costs_of(const policy& tuning, const device_limits& gpu) {
  return {.bus_bytes_a_second = tuning.bus_bytes_a_second,
          .operations_a_second = tuning.operations_a_second * gpu.multiprocessors};
}

// A table with a column for each architecture, and then the rates that all share.
std::string policy_in_words(std::span<const int> architectures);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
