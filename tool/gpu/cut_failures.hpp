// Turns the code that cannot return, such as a throw or a failed assertion, into stops.
#pragma once

#include "stops.hpp"

namespace ufunc::tool {

// Before optimisation, so that the messages of exceptions are never built.
void cut_failures(Module& module, const source_map& sources);

}  // namespace ufunc::tool
