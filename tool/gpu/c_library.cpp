// See c_library.hpp.
#include "c_library.hpp"

#include "../front/own_library.hpp"

#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

// clang-format off
constexpr std::string_view c_library_source =
#include "tool/ir/complex_functions.ipp.inc"
#include "tool/gpu/c_library.ipp.inc"
#include "tool/gpu/cpp_library.ipp.inc"
#include "tool/gpu/containers.ipp.inc"
#include "tool/gpu/debug_mode.ipp.inc"
#include "tool/gpu/libcxx.ipp.inc"
    ;
// clang-format on

bool is_in_c_library(StringRef name) {
  static const llvm::Regex names(
      "^(c(exp|log|sqrt|proj|a?(sin|cos|tan)h?|abs|arg|pow)[fl]?|__(mul|div)[sdxt]c3|memcmp|bcmp|memchr|"
      "__(mem(cpy|move|set)|strn?cpy|strcat)_chk|strstr|"
      "strn?len|strn?cmp|strr?chr|wmemcmp|wcslen|l?l?div|nanf?|feclearexcept|fe[gs]etexceptflag|fegetround|"
      "calloc|realloc|aligned_alloc|posix_memalign|strdup|strn?cpy|strcat|qsort|bsearch|l?l?abs|"
      "_ZSt29_Rb_tree_insert_and_rebalance.*|_ZSt28_Rb_tree_rebalance_for_erase.*|"
      "_ZNSt8__detail15_List_node_base(7_M_hookEPS0_|9_M_unhookEv|11_M_transferEPS0_S1_)|"
      "_ZNKSt8__detail20_Prime_rehash_policy(11_M_next_bktEm|14_M_need_rehashEmmm)|"
      "_ZNK?11__gnu_debug19_Safe_iterator_base[0-9]+_M_((at|de)tach(_single)?E(PNS.*|v)|singularEv|"
      "can_compare.*|get_mutexEv)|"
      "_ZN11__gnu_debug[0-9]+_Safe_(sequence|unordered_container)_base[0-9]+_M_(get_mutex|detach_all|"
      "detach_singular|swap)E(v|RS0_)|"
      "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE15_M_replace_coldEPcmPKcmm|"
      "_ZNSt3__112__next_primeEm|_ZNSt3__16__sortIRNS_6__lessI[cwahstijlmxyfd]{2}EEP.*|"
      "__dynamic_cast|_ZSt11_Hash_bytesPKvmm|_ZSt18_Rb_tree_(in|de)crementPK?St18_Rb_tree_node_base)$");
  return names.match(name);
}

}  // namespace

bool link_c_library(Module& module) {
  static own_library library(c_library_source, is_in_c_library);
  return library.link_into(module);
}

}  // namespace ufunc::tool
