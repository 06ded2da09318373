// Filters and sorts. They take views and lazy operands, and the options `on` and `stream`.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/mistakes/in_sorting.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {
inline namespace UFUNC_DETAIL_MODE {

// NumPy's a[mask]: the elements whose mask is not zero, in row-major order. The two have one shape.
template <class Mask, class Operand, class... Options>
[[nodiscard]] auto compress(Mask&& mask, Operand&& operand, Options&&... options) {
  using mistake =
      detail::mistake_in_method<detail::compress_check, detail::operands_are<Mask, Operand>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::compress_call("compress", mask, operand, options...);
  } else {
    return mistake{};
  }
}

// The row-major positions at which the mask is not zero.
template <class Mask, class... Options>
[[nodiscard]] auto flatnonzero(Mask&& mask, Options&&... options) {
  using mistake = detail::mistake_in_method<detail::compress_check, detail::operands_are<Mask>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    const detail::fold_position positions;
    return detail::compress_call("flatnonzero", mask, positions, options...);
  } else {
    return mistake{};
  }
}

// A copy in which each line along `axis`, by default the last, is in rising order. Equal elements keep their
// order, the two zeros are equal, and NaNs come last.
template <class Operand, class... Options>
[[nodiscard]] auto sort(Operand&& operand, Options&&... options) {
  using mistake = detail::mistake_in_method<detail::sort_check, detail::operands_are<Operand>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::sort_call<detail::algebra::sort>(operand, options...);
  } else {
    return mistake{};
  }
}

// The positions along `axis` from which `sort` takes its elements.
template <class Operand, class... Options>
[[nodiscard]] auto argsort(Operand&& operand, Options&&... options) {
  using mistake = detail::mistake_in_method<detail::sort_check, detail::operands_are<Operand>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::sort_call<detail::algebra::argsort>(operand, options...);
  } else {
    return mistake{};
  }
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
