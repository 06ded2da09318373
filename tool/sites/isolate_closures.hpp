// Keeps a file's closures to itself. g++ and Clang lay some closures out differently, and a header's inline
// functions would otherwise be taken from whichever object the linker meets first.
#pragma once

#include "../facts/file_facts.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool {

// Gives internal linkage to every inline function and virtual table that names, creates or returns a closure.
// Static data stays shared.
void isolate_closures(Module& file, source_facts& facts);

}  // namespace ufunc::tool
