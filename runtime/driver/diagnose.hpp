// The runtime's part of the doctor's report.
#pragma once

#include <string>

namespace ufunc::detail::cuda {

// Lines on the driver, each device, and NVRTC. It works whatever state they are in.
std::string diagnose_machine();

}  // namespace ufunc::detail::cuda
