// A kernel cannot throw, and a trap would kill the context. So code that cannot return becomes a call to a
// marker, which the printer turns into "record this site, store nothing".
#pragma once

#include "refusal.hpp"

namespace ufunc::tool {

inline constexpr const char* failure_marker = "ufunc.fail";  // (i32 kind, ptr text); later (i32 site, ptr)
inline constexpr const char* try_marker = "ufunc.try";  // before a call whose exceptions the user catches

// Before optimisation, so that the messages of exceptions are never built.
void cut_failures(Module& module, const source_map& sources);

// After optimisation: gives each marker in these functions the index of its entry in the result.
std::vector<lowered_failure> number_failures(llvm::ArrayRef<Function*> functions, const source_map& sources);

}  // namespace ufunc::tool
