// The dynamic loader, as far as the runtime needs it. Libraries are never closed.
#pragma once

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>
#include <system_error>

namespace ufunc::detail::cuda {

// Sets `function` to the library's symbol of that name, and says whether there is one.
template <class Function>
bool resolve(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

// The file that the loader chose for the library, with links followed.
inline std::string path_of_library(void* library) {
  link_map* object = nullptr;
  if (dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&object)) != 0) return {};
  std::error_code failed;
  const std::filesystem::path resolved = std::filesystem::canonical(object->l_name, failed);
  return failed ? object->l_name : resolved.string();
}

}  // namespace ufunc::detail::cuda
