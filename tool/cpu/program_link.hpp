// Ties a call site's private module to the file that it was copied from.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// Before optimisation. Whatever has an identity (vtables, type_info, constants whose address can be compared)
// becomes the program's own again, though its contents still fold. So do the callees that gain nothing from a
// copy: those on the way to a throw, and those that the user compiled for another instruction set.
// `features` are those of the user's command line.
void share_with_program(Module& copy, StringRef features);

// After inlining. A function's address is that of the program's own, in case someone compares it.
void share_function_addresses(Module& copy);

// Renames the definitions, and compiles them to assembly that can go into the program's file. Lists the
// program's symbols that it uses.
std::string assemble(Module& copy, const std::string& prefix, std::vector<std::string>& used_symbols);

}  // namespace ufunc::tool::cpu
