// Cuts a plan into boxes, each a run of its row-major order.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>

#include <algorithm>
#include <bit>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

struct box {
  axis_values first{};
  axis_values extents{};
  std::int64_t first_element = 0;
};

// One axis is cut into steps of a power of two, which leaves a reduction's tree as it was. Those before it
// are taken an index at a time, and those after it whole.
class box_cutter {
 public:
  // A box has at most `most_elements`, unless that would cut an axis after `deepest_axis`; -1 gives one box.
  box_cutter(const plan& loops, std::int64_t most_elements, int deepest_axis)
      : box_cutter(loops.shape, loops.rank, most_elements, deepest_axis) {}
  box_cutter(const axis_values& extents, int rank, std::int64_t most_elements, int deepest_axis)
      : shape_(extents), axis_(rank - 1) {
    for (; axis_ >= 0 && (axis_ > deepest_axis || inner_ * extent(axis_) <= most_elements); --axis_)
      inner_ *= extent(axis_);
    if (axis_ < 0) return;
    step_ = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(1, most_elements / inner_))));
    count_ = steps_ = divide_up(extent(axis_), step_);
    for (int axis = 0; axis < axis_; ++axis) count_ *= extent(axis);
  }

  std::int64_t count() const { return count_; }
  // -1 if there is one box.
  int cut_axis() const { return axis_; }

  box operator[](std::int64_t index) const {
    box part{.extents = shape_};
    if (axis_ < 0) return part;
    const auto cut = static_cast<std::size_t>(axis_);
    part.first[cut] = index % steps_ * step_;
    part.extents[cut] = std::min(step_, shape_[cut] - part.first[cut]);
    index /= steps_;
    part.first_element = (index * shape_[cut] + part.first[cut]) * inner_;
    for (std::size_t axis = cut; axis-- > 0; index /= shape_[axis]) {
      part.first[axis] = index % shape_[axis];
      part.extents[axis] = 1;
    }
    return part;
  }

 private:
  std::int64_t extent(int axis) const { return shape_[static_cast<std::size_t>(axis)]; }

  axis_values shape_;
  int axis_;
  std::int64_t inner_ = 1;
  std::int64_t step_ = 1;
  std::int64_t steps_ = 1;
  std::int64_t count_ = 1;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
