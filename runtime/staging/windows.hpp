// Cuts a job into windows that must run in order, since each may carry values to the next. It moves no data
// itself: a window is sent and fetched by the transfers of transfer.hpp. A window's size is fixed, so that a
// fold's bits depend neither on the threads nor on the free memory.
#pragma once

#include "../driver/device.hpp"
#include "../launch/launch.hpp"
#include "packing.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

void run_windows(device& gpu, const job& job, const staged_plan& staged, const launch_inputs& inputs);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
