// The functions of the host's C library, and of its C++ runtime, that a GPU lacks.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Gives bodies to the functions of the .ipp files here that the module calls. Returns whether
// there were any.
bool link_c_library(Module& module);

}  // namespace ufunc::tool
