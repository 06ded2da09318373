// Elements or rows by their indices: NumPy's `a[indices]`.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/expressions/take.hpp>
#include <ufunc/detail/mistakes/in_calls.hpp>

#include <initializer_list>

namespace ufunc::inline UFUNC_DETAIL_ABI {
inline namespace UFUNC_DETAIL_MODE {

// The result has the shape of `source`, with the shape of `indices` in the place of one axis: the first,
// unless `axis` is given. A negative index counts from the end. One that is out of range is a shape_error,
// and `out` is then left as it was.
template <class Source, class Indices = std::initializer_list<std::int64_t>, class... Options>
  requires detail::shaped<Source>
auto take(Source&& source, Indices&& indices, Options&&... options) {
  using mistake =
      detail::mistake_in_method<detail::take_check, detail::operands_are<Source, Indices>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::take_call(detail::read_options(options...), source, indices, options...);
  } else {
    return mistake{};
  }
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
