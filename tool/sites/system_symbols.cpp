// See system_symbols.hpp.
#include "system_symbols.hpp"

#include <dlfcn.h>
#include <llvm/ADT/STLExtras.h>

#include <array>
#include <string>

namespace ufunc::tool {

bool is_system_symbol(std::string_view name) {
  // Ours, the sanitizers', OpenMP's, and the static parts of the C library and of the compiler's.
  for (const char* prefix :
       {"llvm.", "ufunc.", "ufunc_", "_ZN5ufunc", "_ZNK5ufunc", "__asan", "__lsan", "__msan", "__tsan",
        "__ubsan", "__sanitizer", "__kmpc", "__atomic", "__cpu_", "__dso_handle", "__cyg_profile"}) {
    if (name.starts_with(prefix)) return true;
  }
  if (llvm::is_contained({"atexit", "at_quick_exit", "pthread_atfork"}, name)) return true;
  // A search of these covers the C library and libm too, which they need.
  static const std::array libraries{dlopen("libstdc++.so.6", RTLD_LAZY), dlopen("libmvec.so.1", RTLD_LAZY)};
  return llvm::any_of(libraries, [text = std::string(name)](void* library) {
    return library != nullptr && dlsym(library, text.c_str()) != nullptr;
  });
}

}  // namespace ufunc::tool
