// The code for threads that have floating-point traps on. The optimiser computes both sides of a cheap
// branch, as vectors do, and the side that the source guards against would trap. So this code comes from a
// copy of the site that has only been inlined.
#pragma once

#include "../sites/site_module.hpp"

namespace ufunc::tool::cpu {

// Itself or in a callee, and beyond moving them about.
bool computes_with_floats(Function& start);

struct plain_terms {
  bool has_guesses;  // the site's other blocks have their calls through pointers spelt out
  bool inlines;
};

// Turns a fresh copy of a site into such code. Returns a block for each body that `is_needed`, or else null.
std::vector<Function*> make_plain_blocks(Module& plain, const site_facts& facts,
                                         const std::vector<bool>& is_needed, const plain_terms& terms);

// Adds a block for each body, or null for one that computes nothing that could trap. No pass may optimise the
// whole module after this.
std::vector<Function*> add_trap_blocks(site_module& site, std::size_t body_count, bool has_guesses);

}  // namespace ufunc::tool::cpu
