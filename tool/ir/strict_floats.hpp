// With -frounding-math, -ftrapping-math or `#pragma STDC FENV_ACCESS`, Clang makes strict code: each
// operation is a call that no pass may fold, move or vectorise. A site's bitcode keeps that form, and its
// trap blocks are made from it. They run whenever a thread has traps on or another rounding mode, so the
// other blocks and the kernels can be made of plain operations.
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// Whether strict code computes with floats, so that its results must follow the thread's rounding mode.
bool has_strict_floats(Module& module);

// Whether the code may itself read or change the rounding mode or the exception flags.
bool may_touch_float_state(Module& module);

// Puts the plain operation in the place of the call.
void relax(llvm::ConstrainedFPIntrinsic& call);

// Makes all of the module's code plain.
void relax_floats(Module& module);

}  // namespace ufunc::tool
