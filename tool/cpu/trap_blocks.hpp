// The code for threads that have floating-point traps on. The optimiser computes both sides of a cheap
// branch, as vectors do, and the side that the source guards against would trap. So this code comes from a
// copy of the site that has only been inlined.
#pragma once

#include "../sites/site_module.hpp"

namespace ufunc::tool::cpu {

// Itself or in a callee, and beyond moving them about.
bool computes_with_floats(Function& start);

// Adds a block for each body, or null for one that computes nothing that could trap. No pass may optimise the
// whole module after this. `has_guesses` says that the other blocks have their calls through pointers spelt
// out.
std::vector<Function*> add_trap_blocks(site_module& site, std::size_t body_count, bool has_guesses);

}  // namespace ufunc::tool::cpu
