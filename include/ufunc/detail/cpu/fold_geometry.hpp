// Decides how a fold on the CPU is cut into groups of lines and runs of positions.
#pragma once

#include <ufunc/detail/cpu/map_loop.hpp>
#include <ufunc/detail/seams/backend.hpp>
#include <ufunc/detail/seams/batches.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A fold has `lines` results, or running results, each over `length` positions.
struct fold_geometry {
  explicit fold_geometry(const detail::job& given)
      : job(given),
        loops(*given.loops),
        kept_rank(static_cast<std::size_t>(given.kept_rank)),
        last(static_cast<std::size_t>(loops.rank - 1)),
        leaves(given.code->description->bodies[body_named::element].slots,
               static_cast<std::size_t>(loops.operand_count - 1)),
        output(given.code->description->fold_output()),
        value_bytes(given.code->description->accumulator().item_bytes) {
    for (std::size_t axis = 0; axis <= last; ++axis) (axis < kept_rank ? lines : length) *= loops.shape[axis];
    std::size_t bytes = value_bytes;
    std::int64_t line_jump = 0;
    std::int64_t position_jump = 0;
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      bytes += leaves[k].local_bytes();
      if (leaves[k].kind != slot_kind::memory || kept_rank == 0) continue;
      line_jump += magnitude(loops.operands[k].stride_bytes[kept_rank - 1]);
      position_jump += magnitude(loops.operands[k].stride_bytes[last]);
    }
    while (capacity > 2 && static_cast<std::size_t>(capacity) * bytes > 32768) capacity /= 2;
    cycles = static_cast<double>(chosen_cpu_block(*given.code, body_named::element).cycles +
                                 chosen_cpu_block(*given.code, body_named::combine).cycles) +
             static_cast<double>(bytes) / 16;
    is_firm = chosen_cpu_block(*given.code, body_named::element).is_firm &&
              chosen_cpu_block(*given.code, body_named::combine).is_firm;
    const std::int64_t row = kept_rank == 0 ? 1 : loops.shape[kept_rank - 1];
    const bool lines_are_neighbours = line_jump < position_jump;
    const bool lines_are_short = length < 256;
    const bool fills_vectors = row >= 16;
    has_strips = row >= 32 && suits_strips();
    if (has_strips) {
      width = smaller(row, smaller(capacity, 256));
      cycles = static_cast<double>(batch().cycles) / strip_positions + 0.25;
    } else if (fills_vectors && (lines_are_neighbours || lines_are_short)) {
      width = smaller(row, line_jump <= cache_line_bytes ? capacity : smaller(capacity, 128));
    }
    groups = lines / row * divide_up(row, width);
  }

  const cpu_block& batch() const { return chosen_cpu_block(*job.code, batch_body(family::reduce)); }
  bool moves_along(std::size_t leaf) const { return loops.operands[leaf].stride_bytes[last] != 0; }

  bool has_extreme_batch() const { return job.code->description->known == algebra::located_extreme; }

  bool suits_strips() const {
    if (job.code->description->kind != family::reduce || has_extreme_batch() || last != kept_rank ||
        batch().run == nullptr)
      return false;
    for (std::size_t k = 0; k < leaves.size(); ++k) {
      if (moves_along(k) && loops.operands[k].stride_bytes[kept_rank - 1] != 0) return false;
    }
    return true;
  }

  struct line_range {
    std::int64_t first;
    std::int64_t count;
  };

  line_range group(std::int64_t index) const {
    if (width == 1) return {index, 1};
    const std::int64_t row = loops.shape[kept_rank - 1];
    const std::int64_t in_row = index % divide_up(row, width) * width;
    return {index / divide_up(row, width) * row + in_row, smaller(width, row - in_row)};
  }

  static constexpr double portion_overhead_cycles = 100;
  workload work_of(std::int64_t portions, std::int64_t portion_elements) const {
    return {portions, cycles * static_cast<double>(portion_elements) + portion_overhead_cycles, is_firm};
  }

  const detail::job& job;
  const plan& loops;
  std::size_t kept_rank;
  std::size_t last;
  std::span<const slot> leaves;
  const slot& output;
  std::size_t value_bytes;
  std::int64_t lines = 1;
  std::int64_t length = 1;
  std::int64_t capacity = 4096;  // of a run; a power of two that the types alone decide
  // Lines go side by side in vectors, in groups of this many, where they are neighbours in memory or short.
  // If it is 1, vectors run along the line instead.
  std::int64_t width = 1;
  std::int64_t groups = 1;
  double cycles = 0;
  bool is_firm = false;
  bool has_strips = false;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
