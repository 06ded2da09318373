// The code for threads that have floating-point traps on. The optimiser computes both sides of a cheap
// branch, as vectors do, and the side that the source guards against would trap. So this code comes from a
// copy of the site that has only been inlined.
#pragma once

#include "../sites/site_module.hpp"

namespace ufunc::tool::cpu {

// Adds a block for each body, or null for one that computes nothing that could trap. No pass may optimise the
// whole module after this.
std::vector<Function*> add_trap_blocks(site_module& site, std::size_t body_count);

}  // namespace ufunc::tool::cpu
