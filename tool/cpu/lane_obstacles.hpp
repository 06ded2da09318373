// Which instructions cannot run under a mask.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

// In the user's words, or empty if it can.
std::string what_prevents(const Instruction& instruction);

// Whether the address is in one of the function's own locals.
bool is_private_memory(const Value* address);

inline bool is_shared_store(const Instruction& instruction) {
  return isa<llvm::StoreInst>(instruction) && !is_private_memory(instruction.getOperand(1));
}

}  // namespace ufunc::tool::cpu
