// Whose code a location is in.
#pragma once

#include <clang/Basic/SourceManager.h>

namespace ufunc::tool {

enum class code_owner : std::uint8_t { user, ufunc, other };

// A macro belongs to the code that uses it.
inline code_owner owner_of(clang::SourceLocation where, const clang::SourceManager& sources) {
  if (where.isInvalid()) return code_owner::other;
  where = sources.getExpansionLoc(where);
  if (sources.getFilename(where).contains("include/ufunc/")) return code_owner::ufunc;
  return sources.isInSystemHeader(where) ? code_owner::other : code_owner::user;
}

}  // namespace ufunc::tool
