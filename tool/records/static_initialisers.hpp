// Lets the runtime initialise a function-local static, once an element on the GPU has come to it.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Adds `void ()` to the guard's module: the code that the guard protects, with its test of the guard. Null if
// that code needs the arguments or the locals of the function around it.
Function* add_initialiser(GlobalVariable& guard);

}  // namespace ufunc::tool
