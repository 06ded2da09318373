// From a call site's host IR to header-free CUDA C++.
#pragma once

#include "../facts/lowered_site.hpp"
#include "../settings/steps.hpp"

#include <string>
#include <string_view>

namespace ufunc::tool {

// `parameter_room` is the most bytes that a kernel's parameters may have.
lowered_site lower_site(std::string_view site_bitcode, const std::string& name_space,
                        std::size_t parameter_room, step_runner& steps);

// What printed code needs before it, once in a source. It compiles under NVRTC, with --fmad=false and
// --device-int128, and for the host, with -ffp-contract=off. Its names are in namespace ufunc_prelude.
std::string cuda_prelude();

}  // namespace ufunc::tool
