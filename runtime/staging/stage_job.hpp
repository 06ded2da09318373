// Runs a job that has operands in host memory.
#pragma once

#include "../driver/device.hpp"
#include "../launch/launch.hpp"

namespace ufunc::detail::cuda {

// On return, host inputs may be reused and host outputs are complete. The device's context must be current.
void stage_job(device& gpu, const job& work, const launch_inputs& inputs);

}  // namespace ufunc::detail::cuda
