// The kernels that a site may have.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ufunc::detail::cuda {

// A site has only those that its family and its types call for.
enum class kernel_kind : std::uint8_t { flat, strided, tiled, reduce, reduce_short, scan, segments, scatter };
inline constexpr std::size_t kernel_kind_count = 8;

// A kernel's name is its site's kernel prefix and then this.
constexpr const char* kernel_suffix(kernel_kind kind) {
  constexpr std::array<const char*, kernel_kind_count> suffixes{
      "_flat", "_strided", "_tiled", "_reduce", "_reduce_short", "_scan", "_segments", "_scatter"};
  return suffixes[static_cast<std::size_t>(kind)];
}

// A state image of up to this size is a kernel parameter; a kernel reads a larger one through a pointer.
inline constexpr std::uint32_t max_parameter_state_bytes = 2048;

}  // namespace ufunc::detail::cuda
