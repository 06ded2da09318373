// See own_library.hpp.
#include "own_library.hpp"

#include "../ir/math_functions.hpp"
#include "../sites/site_module.hpp"
#include "compile_file.hpp"

#include <llvm/Linker/Linker.h>

namespace ufunc::tool {
namespace {

std::string compile_library(std::string_view source) {
  llvm::LLVMContext context;
  const std::unique_ptr<Module> library = compile_text(source, context);
  for (Function& function : *library)
    function.setAttributes(function.getAttributes().removeFnAttributes(context));
  if (llvm::NamedMDNode* flags = library->getModuleFlagsMetadata()) library->eraseNamedMetadata(flags);
  return to_bitcode(*library);
}

}  // namespace

bool own_library::link_into(Module& module) {
  std::vector<std::string> defined;
  bool is_wanted = false;
  for (const Function& function : module) {
    if (!function.isDeclaration()) defined.push_back(function.getName().str());
    is_wanted |= function.isDeclaration() && !function.use_empty() && has_(function.getName());
  }
  if (!is_wanted) return false;
  if (bitcode_.empty()) bitcode_ = compile_library(source_);
  std::unique_ptr<Module> library = from_bitcode(bitcode_, module.getContext());
  // The linker would warn if the two differed in their vendor.
  library->setTargetTriple(module.getTargetTriple());
  for (Function& function : *library) {
    if (function.hasExternalLinkage() && !function.isDeclaration() && !has_(function.getName()))
      function.setLinkage(Function::InternalLinkage);
  }
  llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded);
  for (Function& function : module) {
    if (function.isDeclaration() || !has_(function.getName()) ||
        llvm::is_contained(defined, function.getName()))
      continue;
    // Under its own name, LLVM would turn its loop back into a call to it.
    function.addFnAttr(symbol_attribute, function.getName());
    function.setName("c_" + function.getName());
    function.setLinkage(Function::InternalLinkage);
    function.addFnAttr("no-builtins");
  }
  mark_math_pure(module);
  return true;
}

void link_complex_functions(Module& module) {
  // A product calls the library only to repair a NaN.
  static own_library library(
#include "tool/ir/complex_functions.ipp.inc"
      , [](StringRef name) { return is_complex_function(name) && !name.starts_with("__mul"); });
  library.link_into(module);
}

}  // namespace ufunc::tool
