// The rates from which calls on host data are placed. The defaults are those of an H100 beside 16 cores of a
// Xeon, and serve until a GPU has been started. The runtime's policy then sets those of that GPU.
#pragma once

#include <ufunc/detail/abi.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct cost_policy {
  double cycles_a_second = 2.8e9;
  double thread_bytes_a_second = 9e9;
  double host_bytes_a_second = 80e9;
  double wake_seconds = 10e-6;
  double staging_bytes_a_second = 5.5e9;  // of one thread
  double bus_bytes_a_second = 50e9;
  double operations_a_second = 2e13;  // of the whole GPU
  double call_seconds = 40e-6;        // for a staged call's copies, launch and wait, whatever its size
  double start_seconds = 0.3;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
