// printf, puts and putchar in a kernel.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

inline bool is_output(const CallBase& call) {
  return llvm::is_contained({"printf", "__printf_chk", "puts", "putchar"}, callee_name(&call));
}

// The arguments that the call reads through. A pointer that it only prints keeps the host's value.
std::vector<unsigned> string_arguments(const CallBase& call);

// An element that may stop and be run again would print twice. So while the runtime says so, it prints
// nothing, and stops at its end if it had something to print. It is run once more when nothing else can stop
// it.
void hold_back_output(llvm::ArrayRef<Function*> functions, llvm::ArrayRef<Function*> entries,
                      GlobalVariable& links);

}  // namespace ufunc::tool
