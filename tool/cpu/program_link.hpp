// Ties a call site's private module to the file that it was copied from.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// Before optimisation. Whatever has an identity (vtables, type_info, constants whose address can be compared)
// becomes the program's own again, though its contents still fold. So do the callees that gain nothing from a
// copy: those on the way to a throw, and those that the user compiled for another instruction set.
// `features` are those of the user's command line. At a link the program's functions are out of reach, so
// every call to one is made to look like an effect, which lean code leaves to an earlier record.
void share_with_program(Module& copy, StringRef features, bool is_linked);

// After inlining. A function's address is that of the program's own, in case someone compares it.
void share_function_addresses(Module& copy);

// Names each block for a profiler: the user's function, the kind of loop and the instruction set.
void name_blocks(Module& copy, const std::string& site_name);

// Makes the definitions local, ends their names in `suffix`, and returns the program's symbols that they use.
std::vector<std::string> settle_names(Module& copy, const std::string& suffix);

}  // namespace ufunc::tool::cpu
