// C's lgamma leaves the sign of the gamma function in the global `signgam`, which elements cannot share.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Gives each element a `signgam` of its own, and spells out what lgamma and lgamma_r store. It must run
// before the math functions are declared pure.
void spell_out_sign_of_gamma(Module& module);

}  // namespace ufunc::tool
