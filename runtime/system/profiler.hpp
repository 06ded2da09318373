// NVTX ranges in a domain named ufunc. They do nothing unless a profiler is attached.
#pragma once

#include <ufunc/detail/abi.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

void push_range(const char* name) noexcept;
void pop_range() noexcept;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
