// The words that ufuncc adds to Clang's errors. Each function gives an empty string if it has none.
#pragma once

#include <string>

namespace clang {
class Decl;
class Diagnostic;
class FullSourceLoc;
}  // namespace clang

namespace ufunc::tool {

// For an instance of a class in the headers' mistakes/messages.hpp: " (operand 1, given 'float', wanted
// 'int')".
std::string facts_of_mistake(const clang::Decl* instance);

// The fix for an error that names nothing in our headers, but comes of a wrong idea of them.
std::string advice_on_error(const clang::Diagnostic& found);

// How to call the function of ours whose name is at that location.
std::string advice_on_candidate(const clang::FullSourceLoc& name);

}  // namespace ufunc::tool
