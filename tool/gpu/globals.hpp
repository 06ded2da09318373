// A global that is not a constant is read on the host at each call, like a capture by reference.
#pragma once

#include "../ir.hpp"

namespace ufunc::tool {

// In a site's copy, before optimisation: function-local statics count as initialised.
void drop_static_guards(Module& copy);

// Adds `const void* ()` to the variable's module. It gives the address, after initialising a function-local
// static if nothing has yet. Null if that needs the arguments or locals of the function that declares it.
Function* add_address_function(GlobalVariable& variable);

}  // namespace ufunc::tool
