// Replaces the few things that read-only C++ does to the host's own state: it initialises statics, counts the
// owners of shared pointers, and asks where an array lives.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Both run before optimisation. An element that finds a function-local static not yet initialised stops, and
// the runtime has the host initialise it.
void stop_at_uninitialised_statics(Module& module);

// An element that can make no shared_ptr of its own gives up every copy that it makes, and is never the last
// owner, so it need not count them. An array's accessors get a marker in place of their questions.
void replace_bookkeeping(Module& module, bool counts_owners);

}  // namespace ufunc::tool
