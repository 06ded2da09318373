// A back end that runs each site's printed CUDA on the host, through the real launch code. It lets a machine
// without a GPU compare the printed functions and the skeletons with the originals. It shows nothing about
// the driver, or about what only happens when threads really run at once.
#pragma once

#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::test {

// Null if it cannot work here.
detail::backend* printed_backend();

}  // namespace ufunc::test
