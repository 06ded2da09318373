// See profiler.hpp.
#include "profiler.hpp"

// The toolkits that conda and pip put together from parts may lack this one.
#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {
namespace {

nvtxDomainHandle_t own_domain() {
  static nvtxDomainRegistration* const domain = nvtxDomainCreateA("ufunc");
  return domain;
}

}  // namespace

void push_range(const char* name) noexcept {
  nvtxEventAttributes_t range{};
  range.version = NVTX_VERSION;
  range.size = sizeof range;
  range.messageType = NVTX_MESSAGE_TYPE_ASCII;
  range.message.ascii = name;
  nvtxDomainRangePushEx(own_domain(), &range);
}

void pop_range() noexcept { nvtxDomainRangePop(own_domain()); }

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
#else
void ufunc::detail::cuda::push_range(const char* /*name*/) noexcept {}
void ufunc::detail::cuda::pop_range() noexcept {}
#endif
