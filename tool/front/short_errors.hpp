// Clang reports a mistake in a call of ufunc where it meets it, deep in our templates, with a note for each
// level and more errors after it. This turns all that into one error at the user's line.
#pragma once

namespace clang {
class CompilerInstance;
}

namespace ufunc::tool {

// Puts a filter before the compiler's printer of diagnostics. Those that have nothing to do with ufunc pass
// unchanged.
void shorten_errors(clang::CompilerInstance& compiler);

}  // namespace ufunc::tool
