// The CUDA source around a site's printed bodies. A program for NVRTC is, in this order: the skeletons, the
// printed bodies, and each site's kernels. It includes no header.
//
// The skeletons are the .cuh files in this folder. Only the build needs them, because a record holds its
// module's complete source, and that is what the runtime gives NVRTC if no image suits the GPU. What the
// kernels share with their launches is in runtime/kernels.
#pragma once

#include <ufunc/detail/seams/site.hpp>

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>

namespace ufunc::tool {

// Launches work out how the kernels were shaped from the site's gpu_code, so it must hold these same values.
struct kernel_request {
  detail::site description;  // only the family, the algebra and the bodies' slots are read
  std::uint32_t packet_bytes = 0;
  bool lacks_room_for_packet = false;
  bool can_stop = false;
  bool can_resume = false;
  bool needs_cpu = false;
  bool is_large = false;
  bool has_calls = false;  // its bodies call functions that are not inlined
  int team_body = 0;       // the body that a team of threads runs, if it is not 0
  float operations = 0;
  // The start of the kernels' names. The namespace ufunc_prelude::NAME holds, for each body K,
  //   __device__ int bodyK(const unsigned char* state, unsigned char* local0, ...)
  // which returns 0 (stored), 1 (left out by `where`) or 2 + a stop's code.
  std::string_view name;
};

// The text that the sites of these families and algebras share.
std::string skeleton_source(const std::set<detail::family>& families,
                            const std::set<detail::algebra>& algebras = {});

// A member function `form(k)`, which gives each slot's slot_form.
std::string forms_source(std::span<const detail::slot> slots);

// The site's `extern "C"` kernels.
std::string kernel_source(const kernel_request& request);

}  // namespace ufunc::tool
