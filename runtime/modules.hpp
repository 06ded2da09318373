// From a record's embedded images to kernels that can be launched. Modules are loaded at first use.
#pragma once

#include "device.hpp"

#include <ufunc/detail/record.hpp>

#include <string_view>

namespace ufunc::detail::cuda {

struct kernel {
  CUfunction function = nullptr;
  int max_block_threads = 0;
  int registers = 0;
  int static_shared_bytes = 0;
};

// Returns null, or the reason why none of the code's images can run on the device. The reason lives for ever.
const char* load_code(const gpu_code& code, device& gpu);

// The kernel named `code.kernel_prefix` + `suffix`, or null if the module has none. After the first call this
// takes no lock, allocates nothing and makes no driver call. Throws gpu_unavailable if no image loads.
const kernel* find_optional_kernel(const gpu_code& code, device& gpu, std::string_view suffix);

// Likewise, for a kernel that must exist.
const kernel& find_kernel(const gpu_code& code, device& gpu, std::string_view suffix);

}  // namespace ufunc::detail::cuda
