// Moves code that the tool has made into the user's file. Both modules are in one context.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// A declaration on either side stands for the other side's symbol of that name, even a local one. The names
// that `code` defines must be new to the file.
void join_code(Module& file, Module& code);

// For code that is already optimised, and that joins when the file is too. It keeps its own processor, and
// its lines become a part of the file's debug information.
void join_finished_code(Module& file, Module& code);

// For a file that is not to be optimised, though the code generator must run at a level that suits the rest.
void exempt_from_optimisation(Module& file);

}  // namespace ufunc::tool
