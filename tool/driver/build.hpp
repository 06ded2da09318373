// Carries out a compiler command: Clang takes the files that include ufunc or are exported, the user's
// compiler all the rest.
#pragma once

#include "../settings/options.hpp"

namespace ufunc::tool {

// Returns the exit status.
int build(options chosen);

// The one that a link by this compiler, with these flags, needs. Throws if there is none.
std::string runtime_library_for(const std::vector<std::string>& compiler);

}  // namespace ufunc::tool
