// See isolate_closures.hpp.
#include "isolate_closures.hpp"

#include <llvm/Demangle/Demangle.h>

namespace ufunc::tool {
namespace {

bool names_closure(StringRef symbol) {
  return symbol.contains("Ul") && StringRef(llvm::demangle(symbol)).contains("'lambda");
}

void make_internal(llvm::GlobalObject& symbol) {
  symbol.setVisibility(llvm::GlobalValue::DefaultVisibility);
  symbol.setLinkage(llvm::GlobalValue::InternalLinkage);
  symbol.setComdat(nullptr);
}

}  // namespace

void isolate_closures(Module& file, source_facts& facts) {
  for (Function& function : file) {
    if (function.hasLinkOnceLinkage() &&
        (names_closure(function.getName()) || facts.makes_closure(function))) {
      make_internal(function);
    }
  }
  for (GlobalVariable& variable : file.globals()) {
    const StringRef name = variable.getName();
    const bool holds_functions =
        name.starts_with("_ZTV") || name.starts_with("_ZTC") || name.starts_with("_ZTT");
    if (variable.hasLinkOnceLinkage() && holds_functions && names_closure(name)) make_internal(variable);
  }
}

}  // namespace ufunc::tool
