// Builds sites again once their program has been linked, with the exported code that they call. The linker
// has by then chosen the archives' members and the libraries, so its rules need not be repeated here.
#pragma once

#include "../settings/options.hpp"
#include "binaries.hpp"

namespace ufunc::tool {

// Returns the contents of the objects to link the program again with, or nothing after printing errors.
std::optional<std::vector<std::string>> link_sites(const std::string& output, const link_inputs& inputs,
                                                   const options& chosen);

}  // namespace ufunc::tool
