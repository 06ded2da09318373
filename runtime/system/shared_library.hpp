// The dynamic loader, as far as the runtime needs it. Libraries are never closed.
#pragma once

#include <ufunc/detail/abi.hpp>

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda {

// Such a program can open a library, but that gets a second C library, and crashes in it.
inline bool is_statically_linked() {
  const auto look_at_program = [](dl_phdr_info* program, std::size_t /*size*/, void* /*data*/) {
    const std::span segments(program->dlpi_phdr, program->dlpi_phnum);
    return std::ranges::find(segments, ElfW(Word){PT_INTERP}, &ElfW(Phdr)::p_type) == segments.end() ? 1 : 2;
  };
  return dl_iterate_phdr(look_at_program, nullptr) == 1;
}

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

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::cuda
