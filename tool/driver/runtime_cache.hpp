// Compiles the runtime from its installed sources, once for each toolchain, and keeps it in the user's cache.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <string>
#include <vector>

namespace ufunc::tool {

struct runtime_toolchain {
  std::vector<std::string> compiler;  // with its flags
  std::string label;                  // the string of runtime/host/toolchain.cpp, without its heading
  std::string identity;               // all that the compiler has said of itself
  std::string in_words;               // for messages
};

// Both are empty if there is no label.
std::string label_in(llvm::StringRef bytes);
std::string label_of_library(const std::string& path);

// Returns the library's path. Of several links that need the same one, the first builds it and the others
// wait.
std::string cached_runtime(const runtime_toolchain& toolchain);

}  // namespace ufunc::tool
