// C libraries often leave `const` off their tables. One that is known to be constant is built into a kernel,
// where any other is copied for each call.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Makes a constant of each of the file's own variables that nothing can write. The module must hold all of
// the file's code, with its locals in registers.
void make_unwritten_statics_constant(Module& file);

}  // namespace ufunc::tool
