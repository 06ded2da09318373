// Turns the code that cannot return, such as a throw or a failed assertion, into stops.
#pragma once

#include "../stops/stops.hpp"

namespace ufunc::tool {

// Drops the handlers of exceptions, and ends each path where it becomes sure to fail. Before optimisation, so
// that the messages of exceptions are never built. Returns a call whose exceptions may be caught, the user's
// own if there is one, or else null.
CallBase* cut_failures(Module& module, const source_map& sources);

// Moves each stop back to where it becomes certain, so that kernels hold no code on the way to it.
void stop_early(Module& module);

// The CPU can repeat a throw and also catch it. Returns whether there were any.
bool leave_throws_to_cpu(Module& module);

}  // namespace ufunc::tool
