// The calls that are left in an optimised site.
#pragma once

#include "pointer_flow.hpp"
#include "refusal.hpp"

namespace ufunc::tool {

// Makes the copies that `byval` stands for, and turns constant expressions into instructions.
void spell_out_operands(Module& module);

// Refuses a call to anything that a GPU does not have, in the user's terms.
void check_callees(pointer_flow& flow);

// Turns each call through a pointer into a choice among direct calls.
void resolve_indirect_calls(pointer_flow& flow);

// Under fast math: fuses multiplications into additions, since NVRTC is told never to.
void fuse_multiply_adds(Function& function);

struct call_facts {
  llvm::SmallPtrSet<const Function*, 4> recursive;
  llvm::SmallPtrSet<const Function*, 8> can_fail;  // by a failure marker, or by going too deep
};

call_facts study_calls(llvm::ArrayRef<Function*> functions);

}  // namespace ufunc::tool
