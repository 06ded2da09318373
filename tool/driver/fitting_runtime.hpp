// Chooses the runtime library for a link. The runtime is C++, so it must have the ABI tag of the files that
// call it, and must ask no more of the C and C++ libraries than the link's compiler has.
#pragma once

#include "compiler_command.hpp"

namespace ufunc::tool {

// The tag that the command would give to a file; see abi.hpp.
std::string abi_tag_of(const compiler_command& command);

// The ready-built library if that fits, and otherwise one that the command's compiler has built. `user` names
// what needs it, for messages. Throws if there can be none.
std::string fitting_runtime(const compiler_command& command, const std::string& abi_tag,
                            const std::string& user);

}  // namespace ufunc::tool
