// Turns each call through a pointer into a choice among direct calls, by the host's address of the function
// or of its object's virtual table.
#pragma once

#include "../pointers/pointer_flow.hpp"

namespace ufunc::tool {

// For the calls whose every target the flow knows, such as those on a local object. Returns whether there
// were any.
bool resolve_known_calls(pointer_flow& flow);

bool has_indirect_calls(Module& module);

// For the rest. The functions that they may reach are copied from `reserve`, which is the same site before it
// was optimised. An element that meets any other function is left to the CPU.
void guess_calls(Module& module, Module& reserve, const site_facts& facts);

// Lets all that a guess may need survive the removal of what is unused.
void keep_call_targets(Module& reserve, const site_facts& facts);

}  // namespace ufunc::tool
