// The kernels that a site may have.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// A site has only those that its family and its types call for.
enum class kernel_kind : std::uint8_t {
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
  ordered_fold,
  ordered_scatter,
  mark,
  pick,
  sort_by_counting,
  sort_in_block,
  count_digits,
  move_by_digit
};

// A kernel's name is its site's kernel prefix and then this.
constexpr const char* kernel_suffix(kernel_kind kind) {
  constexpr std::array suffixes{"_flat",         "_strided",          "_shifted",         "_rows",
                                "_reduce",       "_linear_reduce",    "_dense_reduce",    "_pairs",
                                "_scan",         "_dense_scan",       "_across_scan",     "_segments",
                                "_scatter",      "_ordered_fold",     "_ordered_scatter", "_mark",
                                "_pick",         "_sort_by_counting", "_sort_in_block",   "_count_digits",
                                "_move_by_digit"};
  return suffixes[static_cast<std::size_t>(kind)];
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
