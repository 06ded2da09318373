// The bytes that a kernel gets in place of a call's state: the state, and a copy of each object that it
// refers to.
#pragma once

#include <ufunc/detail/engine/captures.hpp>

namespace ufunc::detail::cuda {

// `image` has `code.image_bytes`, and will lie at `address` if it goes to the GPU's memory.
// `place_table(step, table)` returns where the kernel finds that table.
template <class PlaceTable>
void build_state_image(const record& code, const void* state, std::byte* image, const std::byte* address,
                       const PlaceTable& place_table) {
  std::memcpy(image, state, code.description->state_bytes);
  const capture_reader reader(*code.gpu, state);
  const auto set_pointer = [&](std::uint32_t offset, const std::byte* pointer) {
    std::memcpy(image + offset, static_cast<const void*>(&pointer), sizeof pointer);
  };
  for (const capture& step : reader.steps()) {
    if (is_table(step)) {
      const table items = reader.table_of(step);
      const std::byte* const placed = items.bytes == 0 ? nullptr : place_table(step, items);
      set_pointer(step.pointer_offset, placed);
      if (step.kind == capture_kind::vector)
        set_pointer(step.extent_offset, offset_by(placed, static_cast<std::int64_t>(items.bytes)));
      continue;
    }
    if (const std::byte* object = reader.object_of(step))
      std::memcpy(image + step.image_offset, object, step.bytes);
    if (step.kind == capture_kind::object)
      set_pointer(step.pointer_offset, offset_by(address, step.image_offset));
  }
}

}  // namespace ufunc::detail::cuda
