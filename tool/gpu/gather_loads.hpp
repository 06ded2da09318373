// Moves each load of a block up to the others that need no more than it does. Every load from a table gets a
// range check, and the GPU's compiler moves nothing across a check. So a gather would otherwise wait for each
// of its loads in turn.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

void gather_loads(Function& function);

}  // namespace ufunc::tool
