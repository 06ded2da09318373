// Copies of which at least one side is on the GPU. The device's context must be current.
// On return a host source may be reused, and a host target is complete.
#pragma once

#include "../memory/memory.hpp"
#include "packing.hpp"

#include <functional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Below this, the driver's own staging is faster than ours.
inline constexpr std::size_t small_transfer_bytes = std::size_t{512} << 10;

// Operand 0 to operand 1.
void transfer(device& gpu, const plan& loops, std::size_t item_bytes, CUstream stream);

void upload(device& gpu, const void* from, std::byte* to, std::size_t bytes, CUstream stream);
device_buffer uploaded(device& gpu, const void* from, std::size_t bytes, CUstream stream);

// Uploads what `fill(offset, to, bytes)` writes, piece by piece; any thread may call it.
using piece_filler = std::function<void(std::size_t, std::byte*, std::size_t)>;
void upload_pieces(device& gpu, const piece_filler& fill, std::byte* to, std::size_t bytes, CUstream stream);

// A box's operands, to and from their places in `buffer`.
void send_box(device& gpu, const packed_box& packed, std::byte* buffer, CUstream stream);
void fetch_box(device& gpu, const packed_box& packed, std::byte* buffer, CUstream stream);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
