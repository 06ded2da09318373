// Finds out which runtimes a link needs. Every file that ufuncc compiles calls install_runtime, whose symbol
// has the file's ABI tag.
#pragma once

#include "binaries.hpp"

#include <map>

namespace ufunc::tool {

// Each tag, with the first input that has it. The tag is empty for a version of ufunc that had none.
std::map<std::string, std::string> needed_runtimes(const link_inputs& inputs);

}  // namespace ufunc::tool
