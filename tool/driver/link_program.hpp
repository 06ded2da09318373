// Links with the user's compiler, and once more if sites have gained from exported code.
#pragma once

#include "../settings/options.hpp"
#include "compiler_command.hpp"

namespace ufunc::tool {

// Returns the exit status.
int link_program(compiler_command command, const options& chosen);

}  // namespace ufunc::tool
