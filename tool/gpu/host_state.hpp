// Replaces the few things that read-only C++ does to the host's own state: it initialises statics, counts the
// owners of shared pointers, and asks where an array lives.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// All run before optimisation. An element that finds a function-local static not yet initialised stops, and
// the runtime has the host initialise it.
void stop_at_uninitialised_statics(Module& module);

// Likewise std::call_once and pthread_once only test their flags, and leave the first call to the CPU.
void replace_one_time_calls(Module& module);

// An element that can make no shared_ptr of its own gives up every copy that it makes, and is never the last
// owner, so it need not count them. Checked iterators lose their locks. An array's accessors get a marker in
// place of their questions.
void replace_bookkeeping(Module& module, bool counts_owners);

// Replaces each va_start by a call to this. A function that only logs when asked to can then be inlined, and
// stops an element only if that comes to its arguments.
inline constexpr llvm::StringLiteral variable_arguments_marker = "ufunc_variable_arguments";
void hide_variable_arguments(Module& module);

}  // namespace ufunc::tool
