// A back end that runs each site's printed CUDA on the host, through the real launch code. It lets a machine
// without a GPU compare the printed functions and the skeletons with the originals. It shows nothing about
// the driver, or about what only happens when threads really run at once.
#pragma once

#include "../../runtime/kernels/kernel_kind.hpp"
#include "../../runtime/policy/policy.hpp"

#include <ufunc/detail/seams/backend.hpp>

#include <set>

namespace ufunc::test {

// Null if it cannot work here.
detail::backend* printed_backend();

// What the emulated GPU has been asked to do, and its size. Tests may set them.
struct emulator_figures {
  int rounds = 0;  // of launches
  int waits = 0;
  std::size_t uploaded_bytes = 0;                    // for captures
  std::set<detail::cuda::kernel_kind> kernels = {};  // that have been launched
  detail::cuda::policy tuning = detail::cuda::policy_for(90);
  std::size_t largest_allocation = ~std::size_t{0};
  std::string (*edit_source)(const std::string&) = nullptr;  // to plant a fault in the kernels
};
inline emulator_figures emulator;

}  // namespace ufunc::test
