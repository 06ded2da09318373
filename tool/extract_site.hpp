// Copies what a call site reaches into a module of its own. Runs before any LLVM pass has touched the file.
#pragma once

#include "site.hpp"

namespace llvm {
class Module;
}

namespace ufunc::tool {

// String attributes on the functions that the user marked UFUNC, and on those that bring in fast math.
inline constexpr const char* marked_attribute = "ufunc-marked";
inline constexpr const char* fast_math_attribute = "ufunc-fast-math";

// Whether a symbol is one of the templates that lead to a record.
inline bool is_ufunc_call(std::string_view symbol) {
  return symbol.starts_with("_ZN5ufunc8compiled") || symbol.starts_with("_ZNK5ufunc8compiled") ||
         symbol.starts_with("_ZN5ufunc6detail8compiled");
}

struct extracted_site {
  std::unique_ptr<llvm::Module> module;  // in the file's LLVMContext
  // One for each body: i1 (ptr state, ptr local0, ptr local1, ...). They alone have external linkage.
  std::vector<llvm::Function*> entries;
};

// Every function with a visible definition is an internal copy with line tables, and without optnone,
// noinline, target attributes, sanitizer checks or the fast-math flags of the command line. llvm.fmuladd is
// a multiply and an add. Under ufunc::fast_math, and only there, floating-point instructions and calls have
// the flags contract, arcp and afn.
// Constants come with their initialisers. Any other global is a declaration with the name that it has in
// the file's module.
// Only the first `body_count` bodies are copied.
extracted_site extract_site(const site& call_site, std::size_t body_count);

}  // namespace ufunc::tool
