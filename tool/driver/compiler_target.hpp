// Finds out which machine the user's compiler command builds for.
#pragma once

#include <llvm/TargetParser/Triple.h>

#include <string>

namespace ufunc::tool {

struct compiler_command;

// From the command's flags, or else from the compiler. One that does not say builds for this machine.
llvm::Triple target_of(const compiler_command& command);

// The folder under which the compiler looks for the system's headers and libraries; empty for the root.
std::string system_root_of(const compiler_command& command);

// A clause for messages about a target that has no host_target.
std::string target_refusal(const llvm::Triple& target);

}  // namespace ufunc::tool
