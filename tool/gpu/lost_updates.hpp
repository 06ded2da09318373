// Finds the commonest races in a for_each: plain writes to one variable, which an OpenMP loop would have
// named in a `reduction` or `private` clause.
#pragma once

#include "../pointers/pointer_flow.hpp"
#include "../stops/refusal.hpp"

namespace ufunc::tool {

std::optional<refusal> find_lost_update(pointer_flow& flow);

}  // namespace ufunc::tool
