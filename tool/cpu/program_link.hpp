// Ties a call site's private module to the file that it was copied from.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// Before optimisation. Whatever has an identity (vtables, type_info, constants whose address can be compared)
// becomes the program's own again, though its contents still fold. So do the callees that gain nothing from a
// copy: those on the way to a throw, and those that the user compiled for another instruction set.
// `run` is any body in the file's module; the copies get its target features.
void share_with_program(Module& copy, const Function& run);

// After inlining. A function's address is that of the program's own, in case someone compares it.
void share_function_addresses(Module& copy, const Module& program);

// Compiles the copy and adds it to the program as file-local assembly, which no later pass can change and
// which an unoptimised build does not slow. Returns the program's declarations of `exports`.
std::vector<Function*> add_to_program(Module& copy, llvm::ArrayRef<Function*> exports, Module& program);

}  // namespace ufunc::tool::cpu
