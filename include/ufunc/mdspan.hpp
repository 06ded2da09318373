// An mdspan as an operand, with no copy: std::mdspan, cuda::std::mdspan or Kokkos's, over host or GPU memory.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/view.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Span>
  requires std::is_pointer_v<typename Span::data_handle_type> && (Span::is_always_strided())
struct adaptor<Span> {
  static auto view_of(const Span& items) {
    shape extents;
    shape strides;
    if constexpr (Span::rank() > 0) {
      for (std::size_t axis = 0; axis < Span::rank(); ++axis) {
        extents.push_back(to_int64(items.extent(axis)));
        strides.push_back(to_int64(items.stride(axis)));
      }
    }
    return view(items.data_handle(), extents, strides);
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
