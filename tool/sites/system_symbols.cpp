// See system_symbols.hpp.
#include "system_symbols.hpp"

#include <dlfcn.h>
#include <llvm/ADT/STLExtras.h>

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
  // A search of this covers the C library and libm too, which it needs. In a cross build, this machine's
  // libraries stand in for the host's.
  static void* const library = dlopen("libstdc++.so.6", RTLD_LAZY);
  return library != nullptr && dlsym(library, std::string(name).c_str()) != nullptr;
}

}  // namespace ufunc::tool
