// Turns a site's calls of the C library's math functions into calls of those in runtime/math. Each of the new
// calls has one result and no effect, so it stays a single instruction until a target gives it code.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// It must come before any optimisation of the calls. It does nothing if the site reads errno.
void use_own_math(Module& module);

// The same for a thread that has floating-point traps on, or another rounding mode. Our functions raise other
// exceptions than C prescribes, so they run with the traps off, after the C library's have had their chance
// to trap.
void use_own_math_with_traps(Module& module);

bool reaches_own_math(llvm::ArrayRef<Function*> functions);

// Replaces by arithmetic the calls of pow whose constant exponent allows it. Returns whether there were any.
bool spell_out_powers(Module& module);

}  // namespace ufunc::tool
