// The runtime's part of the doctor's report.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <string>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Lines on the driver, each device, and NVRTC. It works whatever state they are in.
std::string diagnose_machine();

// Those of the GPUs that the driver shows, such as 90. It makes no context, and throws gpu_unavailable if
// there is none.
std::vector<int> visible_architectures();

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
