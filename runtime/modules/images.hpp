// Which of a module's images, or which target for NVRTC, suits a device.
#pragma once

#include "nvrtc.hpp"

#include <ufunc/detail/seams/record.hpp>

#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// A cubin runs on later minor versions of its major; PTX on anything later.
constexpr bool runs_on(compile_target built, int architecture) {
  return built.architecture <= architecture && (built.is_ptx || built.architecture / 10 == architecture / 10);
}

// The images worth trying, best first: cubins need no compiling, and newer ones use more of the device.
inline std::vector<const gpu_image*> images_for(std::span<const gpu_image> images, int architecture) {
  std::vector<const gpu_image*> fitting;
  for (const gpu_image& image : images) {
    if (runs_on({image.architecture, image.is_ptx}, architecture)) fitting.push_back(&image);
  }
  std::ranges::sort(fitting, {},
                    [](const gpu_image* image) { return std::tuple(image->is_ptx, -image->architecture); });
  return fitting;
}

// `supported` is in rising order. PTX is the last resort, since a driver refuses PTX that is newer than it.
inline std::optional<compile_target> target_for(std::span<const int> supported, int architecture) {
  const auto above = std::ranges::upper_bound(supported, architecture);
  if (above == supported.begin()) return std::nullopt;
  const int nearest = *(above - 1);
  return compile_target{nearest, !runs_on({nearest, false}, architecture)};
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
