// Carries out a compiler command: Clang takes the files that include ufunc, the user's compiler all the rest.
#pragma once

#include "options.hpp"

namespace ufunc::tool {

// Returns the exit status.
int build(const options& chosen);

}  // namespace ufunc::tool
