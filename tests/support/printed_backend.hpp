// A back end that runs each site's printed CUDA on the host, through the real launch code. It lets a machine
// without a GPU compare the printed functions and the skeletons with the originals. It shows nothing about
// the driver, or about what only happens when threads really run at once.
#pragma once

#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::test {

// Null if it cannot work here.
detail::backend* printed_backend();

// What the emulated GPU has been asked to do, and its size. Tests may set them.
struct emulator_figures {
  int rounds = 0;  // of launches
  int waits = 0;
  std::size_t uploaded_bytes = 0;  // for captures
  std::size_t largest_allocation = ~std::size_t{0};
  std::string (*edit_source)(const std::string&) = nullptr;  // to plant a fault in the kernels
};
inline emulator_figures emulator;

}  // namespace ufunc::test
