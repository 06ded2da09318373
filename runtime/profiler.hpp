// NVTX ranges in a domain named ufunc. They do nothing unless a profiler is attached.
#pragma once

namespace ufunc::detail::cuda {

void push_range(const char* name) noexcept;
void pop_range() noexcept;

}  // namespace ufunc::detail::cuda
