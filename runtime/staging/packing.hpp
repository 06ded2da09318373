// Lays out the host operands of a box densely in a buffer. Each keeps the order of its own memory, and a
// broadcast axis takes no room.
#pragma once

#include "boxes.hpp"

#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Each packed operand is padded to a multiple of this many bytes.
inline constexpr std::size_t packed_alignment = 256;

// The operands of a plan, and which of them cross the bus.
struct staged_plan {
  plan loops;
  std::array<slot, max_operands> forms;
  std::uint32_t sent = 0;  // bits, by operand
  std::uint32_t fetched = 0;

  bool is_staged(std::size_t k) const { return ((sent | fetched) >> k & 1) != 0; }
  box whole() const { return {.extents = loops.shape}; }
};

struct packed_operand {
  layout host;  // a box of the operand, with its axes in the order that they have in the buffer
  std::size_t item_bytes;
  std::size_t offset;
  std::size_t bytes;
  bool is_sent;
  bool is_fetched;
};

// The buffer holds what is only sent, then what goes both ways, then what is only fetched.
struct packed_box {
  plan loops;  // for the GPU
  std::vector<packed_operand> operands;
  std::size_t sent_end = 0;
  std::size_t fetched_begin = 0;
  std::size_t bytes = 0;
};

// `buffer` is where the GPU will have it. `last_box`, if not null, is the box of the last operand.
packed_box pack_box(const staged_plan& staged, const box& part, std::byte* buffer,
                    const box* last_box = nullptr);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
