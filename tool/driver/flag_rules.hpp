// What becomes of the user's flags in the files that Clang compiles. A flag with no rule here is passed on if
// Clang knows it, and else dropped. So each of g++'s flags that changes what a program means needs a rule.
#pragma once

#include "compiler_command.hpp"

#include <optional>

namespace ufunc::tool {

// Whether it is one of g++'s whose value is the next word, though Clang's table does not say so.
bool takes_next_word(llvm::StringRef flag);

// What Clang gets in the place of a flag that it would refuse or take otherwise. It may be nothing.
std::optional<std::vector<std::string>> translate_flag(const compiler_command& command, llvm::StringRef flag);

// What Clang needs, before the user's flags, to accept as much as g++ does.
std::vector<std::string> defaults_of_gcc();

// The first flag in force that changes the meaning of code in a way that Clang cannot follow, with what it
// does. Empty if there is none.
std::string flag_that_clang_lacks(const compiler_command& command);

// Likewise for one that Clang follows, but with which code cannot call the runtime library.
std::string flag_that_runtime_lacks(const compiler_command& command);

// The flags in force that ask for checks, symbols or threads that a file will not get from Clang.
std::vector<std::string> flags_without_effect(const compiler_command& command);

}  // namespace ufunc::tool
