// Asks the user's compiler what it is, by having it preprocess an empty file and say what it does. A name
// tells little: `mpicxx` may run g++ or Clang, and adds flags of its own, and conda's g++ has its own glibc.
#pragma once

#include "compiler_command.hpp"

namespace ufunc::tool {

enum class source_language : std::uint8_t { c, cxx };

struct compiler_identity {
  bool has_answered = false;  // only GCC, Clang and what is built on them do
  bool is_clang = false;
  // The flags and macros that wrappers, configuration files and the compiler's defaults add to a command.
  std::vector<std::string> flags_before;
  std::vector<std::string> flags_after;
  // The folders of system headers. The compiler's own, which has stddef.h and the intrinsics, comes between
  // the first two lists.
  std::vector<std::string> early_folders;
  std::vector<std::string> late_folders;
  std::vector<std::string> own_folders;
};

// The command's flags that choose the compiler's parts, its system root or its standard library.
std::vector<std::string> toolchain_flags(const compiler_command& command);

// The answer takes account of the flags that the command has so far.
const compiler_identity& identity_of(const compiler_command& command, source_language language);

// The command with the flags that the compiler adds to it, for Clang to follow.
compiler_command with_hidden_flags(const compiler_command& command, source_language language);

// They give Clang the compiler's system headers in place of this machine's, and come after the user's flags.
std::vector<std::string> system_header_flags(const compiler_identity& compiler);

}  // namespace ufunc::tool
