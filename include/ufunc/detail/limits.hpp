// The fixed sizes of shapes, plans and sites, which let a call do without the heap.
#pragma once

#include <ufunc/detail/abi.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

inline constexpr int max_axes = 16;
inline constexpr int max_operands = 32;
inline constexpr int max_core_axes = 4;
inline constexpr int max_bodies = 5;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
