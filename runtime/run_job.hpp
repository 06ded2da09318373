// One job on one device, from its state to its failure, if any.
#pragma once

#include "device.hpp"

#include <ufunc/detail/backend.hpp>

namespace ufunc::detail::cuda {

failure run_job(device& gpu, const job& work);

}  // namespace ufunc::detail::cuda
