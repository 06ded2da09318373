// Carries out a compiler command: Clang takes the files that include ufunc or are exported, the user's
// compiler all the rest.
#pragma once

#include "options.hpp"

namespace ufunc::tool {

// Returns the exit status.
int build(options chosen);

}  // namespace ufunc::tool
