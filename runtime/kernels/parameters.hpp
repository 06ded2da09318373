// What a launch tells a kernel. The runtime includes this text, and NVRTC gets it before the skeletons.
// A kernel declares as many operands as its site has; the driver copies just that much of the host's struct.
#ifndef UFUNC_KERNEL_PARAMETERS
#define UFUNC_KERNEL_PARAMETERS

namespace ufunc_kernels {

using u8 = unsigned char;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

// Kernels include no header, so these two repeat max_axes and max_core_axes. kernel_shape.hpp compares them.
constexpr int most_axes = 16;
constexpr int most_core_axes = 4;

constexpr int vector_bytes = 16;  // of the widest load or store
constexpr u32 block_threads = 256;
constexpr u32 warp_threads = 32;

// Stops are reported by group. An element that is `failed` or `printed` gets a mark in the first plane, and
// any other in the second.
enum stop_group : u32 { failed, printed, missed, strayed, uninitialised, needs_cpu, stop_group_count };

// A body's status. From `first_stop` on it holds a stop's code.
constexpr int stored = 0;
constexpr int first_stop = 2;

// A stop's code is its index in the site's list, and then three bits for its group.
constexpr int stop_group_bits = 3;
constexpr int stop_code_bits = 20;
constexpr u32 bad_index_code = ((1 << stop_code_bits) - 1) >> stop_group_bits << stop_group_bits | failed;

// What kernels leave for the host about the elements that stopped. It starts as zeros. Everything is stored
// inverted, so that zero means nothing.
struct stop_board {
  static constexpr u32 stray_bins = 57;
  static constexpr u32 miss_bins = 4096;

  u64 first[stop_group_count];  // the least element, in the plan's row-major order, and then the stop's code
  u64 listed;                   // how many elements have tried to enter the report's list; not inverted
  u64 strays[stray_bins];       // addresses, by a hash of their pages; a bin keeps just one
  u64 misses[miss_bins];        // likewise; a site that cannot miss has no room for them
};

struct stop_report {
  stop_board* board;  // null if the call does not wait
  u64* notice;        // in host memory; it takes the tag and the code of some stop, if there is any
  u64 tag;
  u64 first_element;
  const u32* only;  // if not null, the marks of the elements to run
  u32* marks[2];    // null if elements are not resumed
  // The elements that need the CPU also enter this, in any order, until it is full. If they are few, the host
  // reads it in place of the marks.
  u64* list;
  u64 list_room;
};

// The GPU has the host's bytes from `host` on at `host + shift`.
struct mapping {
  u64 host;
  u64 bytes;
  u64 shift;
};

// A snapshot also has this many bytes on either side of each mapping, so that one look-up serves the members
// around an address, and no load can straddle two mappings.
constexpr u32 snapshot_margin_bytes = 256;

// The part of the packet through which bodies reach the runtime.
struct links {
  stop_board* board;
  const mapping* snapshot;  // in rising order of their host addresses
  mapping largest;          // of those
  u32 snapshot_count;
  u8 searches;  // if not, an address that is outside the mapping that was expected for it is a miss
  u8 holds_back_output;
};

// n / extent is (high half of n * magic, plus n) >> shift, for n below half the type's range.
template <class Unsigned>
struct divider {
  Unsigned extent;
  Unsigned magic;
  u32 shift;
};

template <class Offset>
struct operand_layout {
  u8* data;
  Offset stride_bytes[most_axes];
  i64 core_stride_bytes[most_core_axes];
  u64 span_length;
};

template <int Operands>
struct flat_parameters {
  u64 count;
  u32 full_blocks;
  stop_report stops;
  u8* data[Operands];
};

// Indices and offsets fit in 31 bits: the host splits a larger call.
template <int Operands>
struct strided_parameters {
  u32 count;
  u32 full_blocks;
  i32 rank;
  // A thread's lanes are neighbours (1), or a block apart (block_threads), so that scalar accesses coalesce.
  u32 lane_step;
  bool lanes_share_row;
  u32 tiled_operands;   // a bit for each one of which a block soon needs the bytes around what a thread loads
  u32 vector_operands;  // a bit for each one whose lanes are adjacent and aligned in memory
  stop_report stops;
  divider<u32> axes[most_axes];
  u64 element_steps[most_axes];  // of a failing element's number
  operand_layout<i32> operands[Operands];
};

// All the operands that are only read have the same strides, and no stride is negative.
template <int Operands>
struct shifted_parameters {
  divider<u32> band_threads;
  divider<u32> plane_bands;
  u32 bands;
  u32 idle_threads;  // at the start of a band, so that each warp writes whole cache lines
  strided_parameters<Operands> elements;
};

constexpr u32 most_team_threads = 1024;

template <int Operands>
struct rows_parameters {
  u32 team_bits;  // a team is a part of a warp, a warp, or a block of its own size
  u32 block_teams;
  strided_parameters<Operands> elements;
};

// The kept axes number the lines, and the others the positions along a line.
struct fold_space {
  i32 kept_rank;
  i32 rank;
  u64 lines;
  u64 length;
  u64 whole_length;  // by which elements are numbered, if the launch has only a part of each line
  stop_report stops;
  divider<u64> axes[most_axes];
};

// A warp takes a panel of lines and positions, and a block a tile of panels; all their sides are powers of
// two. The inner side is the one along which memory is denser. A thread has a few runs of neighbouring lanes
// on it.
struct fold_tiling {
  bool positions_are_inner;
  bool runs_are_lines;     // lines are so short that a thread's next run is on other lines, not further along
  bool runs_are_adjacent;  // a thread's runs are at consecutive positions, rather than a warp's width apart
  bool is_linear;          // there are at most two folded axes, and at most two kept
  bool has_outer_axes;     // there are two of either kind
  bool has_only_vectors;   // among the leaves, and a scan's output
  u32 lanes;
  u32 inner_thread_bits;  // of a warp's 5
  u32 panel_line_bits;
  u32 panel_position_bits;
  u32 line_bits;   // of a tile
  u32 panel_bits;  // of the panels along a tile's line
  u32 vector_operands;
  u32 line_tiles;
  u32 parts;  // tiles along a line
  // Tiles start anew after this many lines: all of them, or those on the last kept axis.
  u64 row_lines;
  u32 row_tiles;
};

// A wider accumulator costs so many shuffles that a thread had better have adjacent runs, and join them
// first.
constexpr int most_spread_bytes = 8;

// Accumulators that one pass leaves for the next.
struct partial_results {
  u8* data;
  u64 line_step;
  u64 part_step;
};

template <int Operands>
struct reduce_parameters {
  fold_space space;
  fold_tiling tiling;
  partial_results source;  // if null, the leaves
  partial_results target;  // if null, the output
  operand_layout<i64> operands[Operands];
};

template <int Operands>
using linear_reduce_parameters = reduce_parameters<Operands>;
template <int Operands>
using dense_reduce_parameters = reduce_parameters<Operands>;

// A thread's stack has a level for each bit.
constexpr u32 most_pairs_part_bits = 16;

template <int Operands>
struct pairs_parameters {
  fold_space space;
  u32 staged_operands;  // a bit for each leaf that changes along the positions
  u32 row_blocks;       // along the last kept axis
  u32 line_blocks;
  u32 part_bits;
  partial_results target;
  operand_layout<i64> operands[Operands];
};

constexpr u32 look_back_bits = 5;
constexpr int most_look_back_levels = 7;

template <int Operands>
struct scan_parameters {
  fold_space space;
  fold_tiling tiling;
  bool is_chained;  // tiles hand on rather than look back, as does a line's only tile
  // Totals of 1, 32, 1024, ... tiles, by group, line and 32-bit word. Each starts as zero, and gets a flag.
  u64* totals[most_look_back_levels];
  const u8* carry_in;  // if not null, for each line the fold of what came before
  u8* carry_out;
  u32 exchange_at;  // if not 0, a dense but misaligned output goes through shared memory from here on
  operand_layout<i64> operands[Operands];
};

template <int Operands>
using dense_scan_parameters = scan_parameters<Operands>;
template <int Operands>
using across_scan_parameters = scan_parameters<Operands>;

// A long segment takes the whole bundles inside it ready-folded, so no warp has much more to do than another.
constexpr u32 segment_bundle_bits = 10;
constexpr int most_segment_levels = 6;

enum class segment_phase : u32 { check, mark_bundles, fold_bundles, fold_segments };

template <int Operands>
struct segments_parameters {
  fold_space space;
  segment_phase phase;
  i32 level;  // the highest that is folded so far
  const i64* offsets;
  u64 segment_count;
  bool numpy_rules;
  bool may_be_empty;
  u64 first_segment;  // of those that this launch does
  u64 task_count;
  u32 tasks_a_warp;
  u64 window_begin;  // segments are cut down to these positions
  u64 window_end;
  const u8* carry_in;
  u8* carry_out;
  u8* wanted[most_segment_levels];   // a flag for each bundle that lies inside a segment
  u8* bundles[most_segment_levels];  // by bundle and line
  // For a fold in order, which has no offsets unless it is segmented.
  i32 start_at;
  u64 longest_alone;  // a thread's whole warp helps it with a longer chain
  operand_layout<i64> operands[Operands];
};

template <int Operands>
using ordered_fold_parameters = segments_parameters<Operands>;

// Those who want it take a ticket, and have their turns in order. It starts as zeros.
struct ticket_lock {
  u32 taken;
  u32 served;
};

// A block's groups of updates. Shared memory has this, then the updates' numbers in the order of their
// groups, and then their values.
struct update_groups {
  static constexpr u32 bin_bits = 10;
  static constexpr u32 bins = 1 << bin_bits;

  u64 targets[bins];  // by a hash of the address
  u32 sizes[bins];
  unsigned short starts[bins];
  unsigned short used[bins];
  u32 used_count;
  u32 update_count;
  u32 padding[2];
};

template <int Operands>
struct scatter_parameters {
  fold_space space;  // with no kept axis
  i64 row_stride_bytes;
  i64 row_count;
  u64 first_element;    // of a sum
  u64 first_unapplied;  // from this element on, the indices are only checked
  bool reports_bad_rows;
  ticket_lock* locks;
  u32 lock_bits;
  // A small target of a sum is added up in each block's shared memory first.
  u8* lowest_target;
  u32 private_items;
  operand_layout<i64> operands[Operands];
};

// A launch takes a batch of the indices, and of their rows those that lie in one band of the target.
template <int Operands>
struct ordered_scatter_parameters {
  fold_space space;  // the axes of the indices are kept
  i64 row_stride_bytes;
  i64 row_count;
  bool reports_bad_rows;
  bool shares_long_runs;
  u64 first_index;
  u64 first_row;
  u32 index_count;
  u32 band_rows;  // which also stands for any row outside the band
  u32* rows;      // from `first_row`; null if the indices are only checked
  const u32*
      numbers;  // from `first_index`, in the order of the sorted rows; null if the rows are to be found
  u32 indices_a_thread;
  divider<u64> columns;
  operand_layout<i64> operands[Operands];
};

// A thread of `compress` has a word of marks.
constexpr u32 marks_tile = 32 * block_threads;
constexpr u32 most_count_levels = 4;

template <int Operands>
struct compress_parameters {
  fold_space space;  // with no kept axis
  u32* marks;
  u64* counts[most_count_levels + 1];  // of the marks in 1, 256, 65536, ... tiles
  u32 levels;                          // the number of the one that has just the total
  u32 dense_tiles;                     // the first so many can load the mask's leaves as vectors
  bool has_dense_values;               // the value leaves lie on one axis, with no gaps
  operand_layout<i64> operands[Operands];
};

template <int Operands>
using mark_parameters = compress_parameters<Operands>;
template <int Operands>
using pick_parameters = compress_parameters<Operands>;

constexpr u32 digit_values = block_threads;
constexpr u32 counted_block_items = 1024;
constexpr u32 most_block_items = 8192;
constexpr u32 block_sort_bytes = 4 * (8 * digit_values + 8) + 4 * most_block_items;

// In a sort, the lines are dense and lie end to end. A position is one or two 32-bit words.
struct short_sort_space {
  const u8* source;
  u8* sorted;  // may be null in an argsort
  u32* positions;
  u32 result_words;
  u32 block_items;  // a multiple of the length
  u64 items;
  divider<u32> length;
};

struct long_sort_space {
  const u8* source;
  u8* items[2];  // the first of each pair takes the result
  u32* positions[2];
  u32 position_words;  // between passes
  u32 result_words;
  bool keeps_items;  // in an argsort
  u64 length;
  u32 line_parts;  // for counting
  u32 part_items;
  u32 line_tiles;
  u32 digit;
  // These start as zeros.
  u32* varying_digits;
  u32* tickets;  // by digit
  u64* counts;   // by line, digit and value
  u64* reports;  // by tile and value
};

template <int>
using sort_by_counting_parameters = short_sort_space;
template <int>
using sort_in_block_parameters = short_sort_space;
template <int>
using count_digits_parameters = long_sort_space;
template <int>
using move_by_digit_parameters = long_sort_space;

}  // namespace ufunc_kernels

#endif
