// Runs a job until its elements are finished, or until the GPU can do no more for them.
//
// An element that reads host memory which the GPU lacks notes the address, stores nothing and stops. The host
// fetches the memory around those addresses and launches another round. Take a map that walks a list through
// three distant pages: the first page is behind a captured pointer, and so is there from the start; round 1
// misses the second, round 2 the third, and round 3 finishes. The site's next call starts with all three.
//
// A map or `at` resumes just the elements that stopped. A fold starts again from its beginning, which keeps
// its tree, and so its bits.
#pragma once

#include "device_port.hpp"

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

outcome run_rounds(device_port& port, const job& job);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
