// A parallel loop whose body reads and writes what it captures.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/mistakes/in_loops.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {
inline namespace UFUNC_DETAIL_MODE {

// Calls `function(i)` for each `i` from 0 to `count` - 1. The options are `on` and `stream`.
template <std::integral Integer, class Function, class... Options>
auto for_each(Integer count, const Function& function, const Options&... options) {
  using mistake = detail::mistake_in_loop<1, Function, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    detail::loop_call<1>({count}, function, options...);
  } else {
    return mistake{};
  }
}

// Calls `function(i, j, ...)` for each position.
template <std::size_t Rank, class Function, class... Options>
auto for_each(const detail::loop_extent (&extents)[Rank], const Function& function,
              const Options&... options) {
  using mistake = detail::mistake_in_loop<Rank, Function, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    shape all;
    for (const detail::loop_extent extent : extents) all.push_back(extent.value);
    detail::loop_call<Rank>(all, function, options...);
  } else {
    return mistake{};
  }
}

// The same, over an array's shape.
template <std::same_as<shape> Shape, class Function, class... Options>
auto for_each(const Shape& extents, const Function& function, const Options&... options) {
  constexpr std::size_t rank = detail::loop_rank_of<Function>();
  using mistake = detail::mistake_in_loop<rank, Function, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    detail::loop_call<rank>(extents, function, options...);
  } else {
    return mistake{};
  }
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
