// AArch64 passes a struct of up to 16 bytes as integers, even if it holds pointers, as a std::span and an
// iterator do. After inlining, such a pointer is loaded as an integer and then converted, which hides from
// every analysis where it leads. This step loads it as a pointer again:
//
//   %bits = load i64, ptr %span                 %items = load ptr, ptr %span
//   %items = inttoptr i64 %bits to ptr    ->
#pragma once

#include "ir.hpp"

namespace ufunc::tool {

// It changes no branch. Returns whether anything changed.
bool restore_pointers(Function& function);

// For the conversion that Clang makes where a struct of one pointer arrives, before any optimisation.
inline bool is_made_by_calling_convention(const llvm::IntToPtrInst* conversion) {
  return conversion->getName().starts_with("coerce.val.ip");
}

}  // namespace ufunc::tool
