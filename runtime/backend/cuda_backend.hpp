// What the headers ask of a GPU, done with the CUDA driver.
#pragma once

#include <ufunc/detail/seams/backend.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Getting it loads nothing.
backend& the_backend();

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
