// Sends a plan's host operands through the pipeline, a box at a time. Each thread packs one box while the GPU
// copies in, computes and copies out another, so all four overlap, and the data's size does not matter.
#pragma once

#include "../driver/device.hpp"
#include "../launch/launch.hpp"
#include "packing.hpp"

#include <functional>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// The bytes that one element takes in a pinned buffer, or 0 if it does not fit in one.
std::size_t pipeline_element_bytes(const staged_plan& staged);

// `launch(queue, box's plan, its first element)`; any thread may call it.
using box_launcher = std::function<void(launch_queue&, const plan&, std::int64_t)>;

// Follows the work in `stream`, and returns when all is done. Runs out of memory only before it has written.
// With no `launch`, it is a 1-D copy whose GPU side is dense, and goes there with no buffer or kernel.
void pipe_boxes(device& gpu, CUstream stream, const staged_plan& staged, const box_launcher& launch);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
