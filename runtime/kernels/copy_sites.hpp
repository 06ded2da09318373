// The runtime's own sites, which copy words of 1 to 16 bytes. They are compiled when ufunc is built.
#pragma once

#include <ufunc/detail/seams/record.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

inline constexpr std::size_t copy_site_count = 5;  // site k copies 2^k bytes
inline constexpr float copy_operations = 2;
inline constexpr std::array<const char*, copy_site_count> copy_site_names{"copy1", "copy2", "copy4", "copy8",
                                                                          "copy16"};

inline constexpr auto copy_slots = [] {
  std::array<std::array<slot, 2>, copy_site_count> slots{};
  for (std::uint32_t k = 0; k < copy_site_count; ++k) {
    slots[k] = {slot{.use = slot_use::read, .item_bytes = 1U << k, .alignment = 1U << k},
                slot{.use = slot_use::write, .item_bytes = 1U << k, .alignment = 1U << k}};
  }
  return slots;
}();

constexpr site copy_site(std::size_t k) {
  return {.body_count = 1, .bodies = {body{.slots = copy_slots[k].data(), .slot_count = 2}}};
}

// This one copies a listed_piece, to or from the buffer that its state names.
inline constexpr const char* listed_site_name = "copy_listed";
inline constexpr float listed_operations = 1000;  // which gives each thread one piece
inline constexpr slot listed_slot{.item_bytes = 16, .alignment = 8};
inline constexpr site listed_site{.body_count = 1, .bodies = {body{.slots = &listed_slot, .slot_count = 1}}};

// Defined in the file that tool/kernels/build_copy_kernels.cpp writes.
extern const gpu_module copy_module;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
