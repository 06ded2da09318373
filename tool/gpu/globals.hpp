// A global that is not a constant is read on the host at each call, like a capture by reference.
#pragma once

#include "../ir/ir.hpp"

#include <set>

namespace ufunc::tool {

using guard_names = std::set<std::string>;

// In a site's copy, before optimisation: function-local statics count as initialised. Returns their guards.
guard_names drop_static_guards(Module& copy);

// Adds `const void* ()` to the variable's module. It gives the address, after initialising a static whose
// guard was dropped. Null if that needs the arguments or locals of the function that declares it.
Function* add_address_function(GlobalVariable& variable, const guard_names& dropped);

}  // namespace ufunc::tool
