// The runtime's part of the doctor's report.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <string>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Lines on the driver, each device, and NVRTC. It works whatever state they are in.
std::string diagnose_machine();

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
