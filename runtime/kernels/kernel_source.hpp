// The CUDA source around a site's printed bodies. A program for NVRTC is, in this order: the skeletons, the
// printed bodies, and each site's kernels. It includes no header and needs C++17.
#pragma once

#include <ufunc/detail/site.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace ufunc::detail::cuda {

// Launches work out how the kernels were shaped from the site's gpu_code, so it must hold these same values.
struct kernel_request {
  site description;  // only the family, the algebra and the bodies' slots are read
  std::uint32_t image_bytes = 0;
  bool can_fail = false;  // whether there is any failure site
  float operations = 0;
  // Holds `__device__ int bodyK(const unsigned char* state, void* local0, ...)` for each body K. It returns 0
  // (stored), 1 (left out by `where`) or 2 + i (gave up at failure site i).
  std::string_view body_namespace;
  std::string_view kernel_prefix;
};

// The text that all sites share. It declares nothing outside the namespace ufunc::detail::cuda.
std::string_view skeleton_source();

// The site's `extern "C"` kernels, for the global namespace. Empty for family::cpu_only.
std::string kernel_source(const kernel_request& request);

}  // namespace ufunc::detail::cuda
