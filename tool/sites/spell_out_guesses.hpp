// Brings the code behind a site's calls through pointers into sight.
#pragma once

#include "site_module.hpp"

namespace ufunc::tool {

// Tests each call's pointer for the functions that it is guessed to reach, and calls those directly. Returns
// whether there were any.
bool spell_out_guesses(Module& module, const site_facts& facts);

}  // namespace ufunc::tool
