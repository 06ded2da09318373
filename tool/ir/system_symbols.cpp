// See system_symbols.hpp.
#include "system_symbols.hpp"

#include <dlfcn.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/Regex.h>

#include <string>

namespace ufunc::tool {
namespace {

// libc++ need not be on this machine. Its library has no instance of a template for a user's type, and keeps
// its exceptions outside its own namespace.
bool is_of_libcxx(llvm::StringRef name) {
  static const llvm::Regex start("^_Z(T[VIST])?NK?St3__1");
  static const llvm::Regex instance("^_Z(T[VIST])?NK?St3__1[0-9]+[a-z_]+I([^cw]|.[^EN])");
  static const llvm::Regex of_exceptions(
      "^_Z(T[VIS]|NK?)?St[0-9]+(bad_[a-z_]+|(logic|runtime)_error|exception_ptr|(nested|rethrow)_exception)"
      "([^a-z_I]|aS|$)");
  if (!name.starts_with("_Z") || !name.contains("St")) return false;
  return of_exceptions.match(name) ||
         (start.match(name) && (!instance.match(name) || name.contains("6__sortI")));
}

// The user's glibc and libstdc++ may be newer than this machine's.
bool is_of_newer_library(llvm::StringRef name) {
  return name.starts_with("__isoc23_") || (name.starts_with("_ZNS") && name.contains("15_M_replace_cold"));
}

}  // namespace

bool is_system_symbol(std::string_view name) {
  // Ours, the sanitizers', OpenMP's, and the static parts of the C library and of the compiler's.
  for (const char* prefix :
       {"llvm.", "ufunc.", "ufunc_", "_ZN5ufunc", "_ZNK5ufunc", "__asan", "__lsan", "__msan", "__tsan",
        "__ubsan", "__sanitizer", "__kmpc", "__atomic", "__cpu_", "__dso_handle", "__cyg_profile"}) {
    if (name.starts_with(prefix)) return true;
  }
  if (llvm::is_contained({"atexit", "at_quick_exit", "pthread_atfork"}, name)) return true;
  if (is_of_libcxx(name) || is_of_newer_library(name)) return true;
  // A search of this covers the C library and libm too, which it needs. In a cross build, this machine's
  // libraries stand in for the host's.
  static void* const library = dlopen("libstdc++.so.6", RTLD_LAZY);
  return library != nullptr && dlsym(library, std::string(name).c_str()) != nullptr;
}

}  // namespace ufunc::tool
