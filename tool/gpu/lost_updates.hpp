// Finds the commonest race in a for_each: a plain update of one variable, as in an OpenMP reduction.
#pragma once

#include "../pointers/pointer_flow.hpp"
#include "../stops/refusal.hpp"

namespace ufunc::tool {

std::optional<refusal> find_lost_update(pointer_flow& flow);

}  // namespace ufunc::tool
