// One job on one device, from its state to its outcome.
#pragma once

#include "../driver/device.hpp"

#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

outcome run_job(device& gpu, const job& job);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
