// A reference parameter refers to a copy of the element. So a function that compares its address with
// another, as in `&other != &body`, or returns it, does not do what it does in a plain loop.
#pragma once

#include "../stops/refusal.hpp"

namespace ufunc::tool {

// Before optimisation, which would fold such a comparison. It promotes the module's variables to values.
std::optional<refusal> find_observed_argument(Module& module, const source_map& sources);

}  // namespace ufunc::tool
