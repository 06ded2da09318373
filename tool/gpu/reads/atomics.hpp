// The atomic operations in the body of a for_each. In other sites no thread sees another's memory, and they
// all become plain loads and stores.
#pragma once

#include "../../pointers/pointer_flow.hpp"

namespace ufunc::tool {

// The standard libraries add to a float in a loop that compares and swaps. Before the module is optimised,
// this gives those functions the one instruction that a GPU has for it.
void spell_out_float_sums(Module& module);

// A GPU has no atomic instructions for an element's own memory, which needs none. Returns whether there were
// any, which outdates the flow.
bool lower_own_atomics(pointer_flow& flow);

// A GPU's atomic instructions order nothing, and a fence costs far more than they do. So there are fences
// only if one position may pass on to another what it has written.
void add_fences(llvm::ArrayRef<Function*> functions);

// A position that stops keeps any lock that it holds. So a position that may be waiting for another ends its
// own wait once any has stopped, and the loop starts again anyway. Returns whether there are such waits.
bool end_waits_after_stops(llvm::ArrayRef<Function*> functions, GlobalVariable& links);

}  // namespace ufunc::tool
