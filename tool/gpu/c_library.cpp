// See c_library.hpp.
#include "c_library.hpp"

#include "../front/compile_file.hpp"
#include "../ir/math_functions.hpp"
#include "../sites/site_module.hpp"

#include <llvm/Linker/Linker.h>
#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

// clang-format off
constexpr std::string_view c_library_source =
#include "tool/gpu/c_library.ipp.inc"
#include "tool/gpu/cpp_library.ipp.inc"
#include "tool/gpu/containers.ipp.inc"
    ;
// clang-format on

// Spares most files the time to compile it.
bool is_in_c_library(StringRef name) {
  static const llvm::Regex names(
      "^(c(exp|log|sqrt|proj|a?(sin|cos|tan)h?|abs|arg|pow)[fl]?|__(mul|div)[sdx]c3|memcmp|bcmp|memchr|"
      "__(mem(cpy|move|set)|strn?cpy|strcat)_chk|strstr|"
      "strn?len|strn?cmp|strr?chr|wmemcmp|wcslen|l?l?div|nanf?|feclearexcept|fe[gs]etexceptflag|fegetround|"
      "calloc|realloc|aligned_alloc|posix_memalign|strdup|strn?cpy|strcat|qsort|bsearch|l?l?abs|"
      "_ZSt29_Rb_tree_insert_and_rebalance.*|_ZSt28_Rb_tree_rebalance_for_erase.*|"
      "_ZNSt8__detail15_List_node_base(7_M_hookEPS0_|9_M_unhookEv|11_M_transferEPS0_S1_)|"
      "_ZNKSt8__detail20_Prime_rehash_policy(11_M_next_bktEm|14_M_need_rehashEmmm)|"
      "__dynamic_cast|_ZSt11_Hash_bytesPKvmm|_ZSt18_Rb_tree_(in|de)crementPK?St18_Rb_tree_node_base)$");
  return names.match(name);
}

std::string compile_c_library() {
  llvm::LLVMContext context;
  const std::unique_ptr<Module> library = compile_text(c_library_source, context);
  for (Function& function : *library)
    function.setAttributes(function.getAttributes().removeFnAttributes(context));
  if (llvm::NamedMDNode* flags = library->getModuleFlagsMetadata()) library->eraseNamedMetadata(flags);
  return to_bitcode(*library);
}

}  // namespace

bool link_c_library(Module& module) {
  const auto is_wanted = [](const Function& function) {
    return function.isDeclaration() && !function.use_empty() && is_in_c_library(function.getName());
  };
  if (llvm::none_of(module, is_wanted)) return false;
  static const std::string library = compile_c_library();
  llvm::Linker::linkModules(module, from_bitcode(library, module.getContext()), llvm::Linker::LinkOnlyNeeded);
  for (Function& function : module) {
    if (function.isDeclaration() || !is_in_c_library(function.getName())) continue;
    // Under its own name, LLVM would turn its loop back into a call to it.
    function.addFnAttr(symbol_attribute, function.getName());
    function.setName("c_" + function.getName());
    function.setLinkage(Function::InternalLinkage);
    function.addFnAttr("no-builtins");
  }
  mark_math_pure(module);
  return true;
}

}  // namespace ufunc::tool
