// The vector forms of calls: LLVM's own intrinsics, and glibc's libmvec.
#pragma once

#include "instruction_sets.hpp"

namespace ufunc::tool::cpu {

bool has_vector_intrinsic(const CallBase& call);

// Empty if this machine's libmvec lacks the function.
std::string libmvec_name(const CallBase& call, const instruction_set& set);

// The arguments may be wider than a register.
Value* call_libmvec(ir_builder& b, const std::string& name, const instruction_set& set,
                    llvm::ArrayRef<Value*> arguments);

}  // namespace ufunc::tool::cpu
