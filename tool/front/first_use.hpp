// Clang instantiates a function with a declared return type at the end of the file, and has by then forgotten
// which call needed it. The syntax tree still knows.
#pragma once

#include <clang/Basic/SourceLocation.h>

namespace clang {
class Decl;
}

namespace ufunc::tool {

// The nearest place in the user's code that leads to this function or variable, if there is one. It walks the
// whole file, so it is for errors only.
clang::SourceLocation first_use_by_user(const clang::Decl* instance);

}  // namespace ufunc::tool
