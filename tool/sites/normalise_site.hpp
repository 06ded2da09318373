// Makes a freshly copied site mean the same whatever flags its file was built with.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Afterwards no function has optnone, noinline, target attributes, sanitizer checks or the fast-math flags of
// the command line, and llvm.fmuladd is a multiply and an add. Under ufunc::fast_math, and only there,
// floating-point instructions and calls have the flags contract, arcp and afn.
void normalise_site(Module& module);

// For a debug build: all arithmetic becomes exact, and the rest stays as the command line has it.
void normalise_only_math(Module& module);

}  // namespace ufunc::tool
