// Eigen's matrices, arrays, maps and blocks as operands, with no copy. A type that is a vector is 1-D; all
// others are (rows, columns), whatever their storage order.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/view.hpp>

#include <Eigen/Core>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Dense>
  requires std::is_base_of_v<Eigen::DenseBase<Dense>, Dense>
struct adaptor<Dense> {
  static_assert((Dense::Flags & Eigen::DirectAccessBit) != 0,
                "ufunc: this Eigen expression has no elements in memory; call eval() on it");

  static constexpr bool owns_elements = std::is_same_v<typename Dense::PlainObject, Dense>;

  static auto view_of(auto& items) {
    if constexpr (Dense::IsVectorAtCompileTime) {
      return view(items.data(), {items.size()},
                  {Dense::RowsAtCompileTime == 1 ? items.colStride() : items.rowStride()});
    } else {
      return view(items.data(), {items.rows(), items.cols()}, {items.rowStride(), items.colStride()});
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
