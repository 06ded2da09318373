// Launches a scan, with room for the totals that its tiles pass on.
#include "fold_tiles.hpp"

#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

using scan_parameters = kernels::scan_parameters<max_operands>;

// Whether a run of results is as wide as a vector, and next to the one before it, but not aligned.
bool is_output_misaligned(const job& job, const kernels::fold_tiling& tiling) {
  const int last = job.loops->operand_count - 1;
  const slot& form = job.code->description->fold_output();
  const operand& array = job.loops->operands[static_cast<std::size_t>(last)];
  return (tiling.vector_operands >> last & 1) == 0 && form.core_rank == 0 &&
         form.item_bytes * tiling.lanes == vector_bytes &&
         array.stride_bytes[static_cast<std::size_t>(job.loops->rank - 1)] == form.item_bytes;
}

// Fills in the tiling, and returns the kernel that it is for.
kernel_kind choose_scan_tiles(const policy& tuning, const job& job, scan_parameters& p) {
  kernels::fold_space space = p.space;
  // A carry takes another cell for each line of a tile, so the tile must be one with many panels to a line.
  if (p.carry_in != nullptr) space.length = std::max<kernels::u64>(space.length, 1 << 20);
  tiling_request wanted = request_for(job);
  wanted.side_bits = static_cast<unsigned>(tuning.scan_side_bits);
  wanted.panels_bits = 3;

  // Lines that look back do so one after another, so their tiles are as narrow as a sector allows.
  const auto link_bits = static_cast<unsigned>(tuning.scan_chain_bits);
  constexpr unsigned least_side_bits = 3;
  const unsigned line_bits = bits_for(space.lines);
  const bool has_lines_to_chain = !wanted.positions_are_inner && line_bits >= link_bits + least_side_bits;
  if (make_tiling(space, wanted).parts > 1)
    wanted.side_bits =
        has_lines_to_chain ? std::min(wanted.side_bits, line_bits - link_bits) : least_side_bits;

  tiling_request doubled = wanted;
  doubled.kernel.each.groups *= 2;
  kernel_kind kind = kernel_kind::scan;
  if (const kernels::fold_tiling tiling = make_tiling(space, doubled);
      p.space.length >= kernels::u64{1} << tiling.panel_position_bits) {
    if (is_dense(wanted, tiling)) kind = kernel_kind::dense_scan;
    if (is_known(wanted, tiling) && !wanted.positions_are_inner) kind = kernel_kind::across_scan;
  }
  p.tiling = make_tiling(space, kind != kernel_kind::scan ? doubled : wanted);
  p.tiling.parts =
      static_cast<kernels::u32>(tiles_of(p.space.length, p.tiling.panel_bits + p.tiling.panel_position_bits));
  p.tiling.vector_operands = vector_operands_of(job, wanted);
  p.tiling.has_only_vectors = has_only_vectors(job, wanted, job.loops->operand_count);
  p.tiling.runs_are_adjacent = !wanted.positions_are_inner;
  p.is_chained = p.carry_in == nullptr && (has_lines_to_chain || p.tiling.parts == 1);
  return kind;
}

void make_room_for_totals(launch_queue& queue, std::size_t value_bytes, scan_parameters& p) {
  if (p.tiling.parts == 1) return;
  const std::size_t group_bytes = p.space.lines * ((value_bytes + 3) / 4) * sizeof(kernels::u64);
  scratch_layout layout;
  std::vector<std::size_t> offsets;
  for (kernels::u64 groups = p.is_chained ? 1 : p.tiling.parts - 1; groups > 0;
       groups >>= kernels::look_back_bits)
    offsets.push_back(layout.add(groups * group_bytes));
  std::byte* const totals = queue.scratch(layout.bytes());
  queue.zero(totals, layout.bytes());
  for (std::size_t level = 0; level < offsets.size(); ++level)
    p.totals[level] = reinterpret_cast<kernels::u64*>(totals + offsets[level]);
}

}  // namespace

void launch_scan(launch_queue& queue, const job& job, const launch_inputs& inputs) {
  const std::size_t value_bytes = job.code->description->accumulator().item_bytes;
  scan_parameters p;
  p.space = fold_space_of(job, inputs);
  p.carry_in = as_kernel_pointer(inputs.window.carry_in);
  p.carry_out = as_kernel_pointer(inputs.window.carry_out);
  describe_operands(*job.code->description, *job.loops, p.operands);
  const kernel_kind kind = choose_scan_tiles(queue.tuning(), job, p);
  make_room_for_totals(queue, value_bytes, p);
  const bool has_before = p.tiling.parts > 1 || p.carry_in != nullptr;
  scratch_layout shared;
  shared.add(cell_count(p.tiling, has_before ? 1 : 0) * value_bytes);
  p.exchange_at = 0;
  if (kind == kernel_kind::dense_scan && is_output_misaligned(job, p.tiling))
    p.exchange_at = static_cast<kernels::u32>(shared.add(std::size_t{kernels::block_threads} * vector_bytes));
  launch_kernel(queue, *job.code->gpu, kind, blocks_of(p.tiling), shared.bytes(), inputs, p);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
