// From a record's embedded images to kernels that can be launched. Modules are loaded at first use.
#pragma once

#include "../driver/device.hpp"

#include <ufunc/detail/seams/record.hpp>

#include <string_view>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Returns null, or the reason why none of the code's images can run on the device. The reason lives for ever.
const char* load_code(const gpu_code& code, device& gpu);

// The kernel named `code.kernel_prefix` + `suffix`. After the first call this takes no lock, allocates
// nothing and makes no driver call. Throws gpu_unavailable if no image loads.
CUfunction find_kernel(const gpu_code& code, device& gpu, std::string_view suffix);

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
