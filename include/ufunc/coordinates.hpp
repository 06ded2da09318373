// Operands that count, and use no memory.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/arrays/viewable.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

// Its layout's addresses are its values.
class counting {
 public:
  using value_type = std::int64_t;

  explicit counting(detail::layout values) : layout_(std::move(values)) {}

  ufunc::shape shape() const { return layout_.extents; }
  std::size_t size() const { return static_cast<std::size_t>(element_count(layout_.extents)); }

  counting reshape(const ufunc::shape& extents) const { return counting(reshaped(layout_, extents)); }
  counting transpose() const { return counting(transposed(layout_)); }
  counting transpose(const ufunc::shape& axes) const { return counting(transposed(layout_, axes)); }
  counting slice(std::int64_t axis, std::int64_t start, std::int64_t stop = end,
                 std::int64_t step = 1) const {
    return counting(sliced(layout_, axis, start, stop, step));
  }
  counting select(std::int64_t axis, std::int64_t index) const {
    return counting(selected(layout_, axis, index));
  }
  counting flip(std::int64_t axis) const { return counting(flipped(layout_, axis)); }
  counting broadcast_to(const ufunc::shape& extents) const { return counting(broadcasted(layout_, extents)); }

 private:
  friend access;
  const detail::layout& layout() const { return layout_; }

  detail::layout layout_;
};

struct index_operand {
  std::int64_t axis;
};

// The row-major position among a reduction's folded axes.
struct fold_position {};

}  // namespace detail

// 0 to count - 1, as std::int64_t.
template <std::integral Integer>
detail::counting iota(Integer count) {
  detail::checked_size("iota", {count}, 1);
  return detail::counting(detail::row_major(nullptr, {count}, 1));
}

// The element's coordinate on that axis of the call's shape; in a lazy operand, of its own shape.
constexpr detail::index_operand index(std::int64_t axis) { return {axis}; }

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
