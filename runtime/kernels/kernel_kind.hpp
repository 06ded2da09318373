// The table of the kernels that a site may have. The tool prints a site's kernels from it and checks that
// their parameters fit, and the runtime chooses a job's launches by it.
#pragma once

#include "kernel_shape.hpp"
#include "parameters.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// The kernels among which the launches of one job choose.
enum class kernel_set : std::uint8_t {
  map,
  reduce,
  scan,
  segments,
  scatter,
  ordered_fold,
  ordered_scatter,
  compress,
  sort
};

// Of a set's kernels, a site has only those that its types call for.
enum class kernel_kind : std::uint8_t {
  ordered_fold,
  ordered_scatter,
  flat,
  strided,
  shifted,
  rows,
  reduce,
  linear_reduce,
  dense_reduce,
  pairs,
  scan,
  dense_scan,
  across_scan,
  segments,
  scatter,
  mark,
  pick,
  sort_by_counting,
  sort_in_block,
  count_digits,
  move_by_digit
};

struct kernel_entry {
  kernel_set set;
  const char* suffix;         // a kernel's name is its site's kernel prefix and then this
  std::size_t least_bytes;    // of its parameters after the packet, with one operand
  std::size_t operand_bytes;  // that each further operand adds
};

template <template <int> class Parameters>
constexpr kernel_entry kernel_in(kernel_set set, const char* suffix) {
  return {set, suffix, sizeof(Parameters<1>), sizeof(Parameters<2>) - sizeof(Parameters<1>)};
}

// In the order of kernel_kind.
inline constexpr std::array kernel_table{
    kernel_in<ufunc_kernels::ordered_fold_parameters>(kernel_set::ordered_fold, "_ordered_fold"),
    kernel_in<ufunc_kernels::ordered_scatter_parameters>(kernel_set::ordered_scatter, "_ordered_scatter"),
    kernel_in<ufunc_kernels::flat_parameters>(kernel_set::map, "_flat"),
    kernel_in<ufunc_kernels::strided_parameters>(kernel_set::map, "_strided"),
    kernel_in<ufunc_kernels::shifted_parameters>(kernel_set::map, "_shifted"),
    kernel_in<ufunc_kernels::rows_parameters>(kernel_set::map, "_rows"),
    kernel_in<ufunc_kernels::reduce_parameters>(kernel_set::reduce, "_reduce"),
    kernel_in<ufunc_kernels::linear_reduce_parameters>(kernel_set::reduce, "_linear_reduce"),
    kernel_in<ufunc_kernels::dense_reduce_parameters>(kernel_set::reduce, "_dense_reduce"),
    kernel_in<ufunc_kernels::pairs_parameters>(kernel_set::reduce, "_pairs"),
    kernel_in<ufunc_kernels::scan_parameters>(kernel_set::scan, "_scan"),
    kernel_in<ufunc_kernels::dense_scan_parameters>(kernel_set::scan, "_dense_scan"),
    kernel_in<ufunc_kernels::across_scan_parameters>(kernel_set::scan, "_across_scan"),
    kernel_in<ufunc_kernels::segments_parameters>(kernel_set::segments, "_segments"),
    kernel_in<ufunc_kernels::scatter_parameters>(kernel_set::scatter, "_scatter"),
    kernel_in<ufunc_kernels::mark_parameters>(kernel_set::compress, "_mark"),
    kernel_in<ufunc_kernels::pick_parameters>(kernel_set::compress, "_pick"),
    kernel_in<ufunc_kernels::sort_by_counting_parameters>(kernel_set::sort, "_sort_by_counting"),
    kernel_in<ufunc_kernels::sort_in_block_parameters>(kernel_set::sort, "_sort_in_block"),
    kernel_in<ufunc_kernels::count_digits_parameters>(kernel_set::sort, "_count_digits"),
    kernel_in<ufunc_kernels::move_by_digit_parameters>(kernel_set::sort, "_move_by_digit"),
};
static_assert(kernel_table.size() == static_cast<std::size_t>(kernel_kind::move_by_digit) + 1);

constexpr const char* kernel_suffix(kernel_kind kind) {
  return kernel_table[static_cast<std::size_t>(kind)].suffix;
}

// The set that serves a job of the site.
constexpr kernel_set kernel_set_for(const site& description, bool in_order) {
  if (in_order) return is_fold(description.kind) ? kernel_set::ordered_fold : kernel_set::ordered_scatter;
  if (description.known == algebra::compress) return kernel_set::compress;
  if (sorts(description.known)) return kernel_set::sort;
  switch (description.kind) {
    case family::map: return kernel_set::map;
    case family::reduce: return kernel_set::reduce;
    case family::scan: return kernel_set::scan;
    case family::segments: return kernel_set::segments;
    case family::scatter: break;
  }
  return kernel_set::scatter;
}

// A site has one set, unless it serves jobs both with and without `in_order`.
constexpr bool has_kernel_set(const site& description, kernel_set set) {
  return set == kernel_set_for(description, keeps_order(description.known)) ||
         (description.known == algebra::either_order && set == kernel_set_for(description, true));
}

// The most that any kernel of the site's sets takes after the packet.
constexpr std::size_t launch_parameter_bytes(const site& description) {
  const auto further_operands = static_cast<std::size_t>(std::max(operand_count_of(description), 1) - 1);
  std::size_t most = 0;
  for (const kernel_entry& kernel : kernel_table) {
    if (has_kernel_set(description, kernel.set))
      most = std::max(most, kernel.least_bytes + further_operands * kernel.operand_bytes);
  }
  return most;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
