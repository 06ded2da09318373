// See packing.hpp.
#include "packing.hpp"

#include <algorithm>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

// Rewrites the operand's strides for the buffer, and returns its host side.
layout pack_operand(operand& array, const slot& form, const axis_values& extents, std::size_t rank) {
  struct axis_of_operand {
    std::int64_t extent;
    std::int64_t* stride;
  };
  std::int64_t span_stride = form.item_bytes;
  std::vector<axis_of_operand> axes;
  for (std::size_t axis = 0; axis < rank; ++axis) axes.push_back({extents[axis], &array.stride_bytes[axis]});
  for (std::size_t axis = 0; axis < form.core_rank; ++axis)
    axes.push_back({form.core_shape[axis], &array.core_stride_bytes[axis]});
  for (const axis_of_operand& axis : axes) {
    if (axis.extent == 1) *axis.stride = 0;
  }
  std::erase_if(axes, [](const axis_of_operand& axis) { return *axis.stride == 0; });
  std::ranges::sort(axes, std::greater{},
                    [](const axis_of_operand& axis) { return magnitude(*axis.stride); });
  if (form.kind == slot_kind::span) axes.push_back({array.span_length, &span_stride});

  layout host;
  host.data = array.data;
  for (const axis_of_operand& axis : axes) {
    host.stride_bytes[host.rank()] = *axis.stride;
    host.extents.push_back(axis.extent);
  }
  const layout dense = row_major(nullptr, host.extents, form.item_bytes);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) *axes[axis].stride = dense.stride_bytes[axis];
  return host;
}

}  // namespace

packed_box pack_box(const staged_plan& staged, const box& part, std::byte* buffer, const box* last_box) {
  packed_box packed{.loops = staged.loops, .operands = {}};
  const auto rank = static_cast<std::size_t>(staged.loops.rank);
  const auto count = static_cast<std::size_t>(staged.loops.operand_count);
  const auto box_of = [&](std::size_t k) -> const box& {
    return last_box != nullptr && k + 1 == count ? *last_box : part;
  };
  packed.loops.shape = part.extents;
  for (std::size_t k = 0; k < count; ++k) {
    operand& array = packed.loops.operands[k];
    for (std::size_t axis = 0; axis < rank; ++axis)
      array.data = offset_by(array.data, box_of(k).first[axis] * array.stride_bytes[axis]);
  }
  const auto add = [&](std::uint32_t chosen) {
    for (std::size_t k = 0; k < count; ++k) {
      if ((chosen >> k & 1) == 0) continue;
      operand& array = packed.loops.operands[k];
      const layout host = pack_operand(array, staged.forms[k], box_of(k).extents, rank);
      const std::size_t bytes =
          static_cast<std::size_t>(element_count(host.extents)) * staged.forms[k].item_bytes;
      packed.operands.push_back({host, staged.forms[k].item_bytes, packed.bytes, bytes,
                                 (staged.sent >> k & 1) != 0, (staged.fetched >> k & 1) != 0});
      array.data = offset_by(buffer, static_cast<std::int64_t>(packed.bytes));
      packed.bytes += (bytes + packed_alignment - 1) / packed_alignment * packed_alignment;
    }
  };
  add(staged.sent & ~staged.fetched);
  packed.fetched_begin = packed.bytes;
  add(staged.sent & staged.fetched);
  packed.sent_end = packed.bytes;
  add(staged.fetched & ~staged.sent);
  return packed;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
