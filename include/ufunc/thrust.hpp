// Thrust's vectors as operands, with no copy.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/device_span.hpp>

#include <thrust/detail/raw_pointer_cast.h>
#include <thrust/detail/vector_base.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// device_vector, universal_vector and host_vector, with any allocator.
template <class Vector>
  requires std::is_base_of_v<
      thrust::detail::vector_base<typename Vector::value_type, typename Vector::allocator_type>, Vector>
struct adaptor<Vector> {
  static constexpr bool owns_elements = true;

  static auto view_of(auto& items) {
    if constexpr (std::is_pointer_v<decltype(items.data())>) {
      return view(items.data(), {items.size()});
    } else {
      const device_span on_device(thrust::raw_pointer_cast(items.data()), items.size());
      return view(on_device);
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
