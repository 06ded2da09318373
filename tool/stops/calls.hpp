// The calls that are left in an optimised site.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Turns constant expressions over symbols into instructions.
void spell_out_constants(Module& module);

// Does that, and makes the copies that `byval` stands for.
void spell_out_operands(Module& module);

// Gives each loop a block before it, where checks can go. Returns whether anything changed.
bool add_preheaders(llvm::ArrayRef<Function*> functions);

// The definitions that the entries reach, entries first, once all calls are direct.
std::vector<Function*> functions_called(llvm::ArrayRef<Function*> entries);

struct call_facts {
  llvm::SmallPtrSet<const Function*, 4> recursive;
  llvm::SmallPtrSet<const Function*, 8> can_stop;  // by a marker, or by going too deep
};

call_facts study_calls(llvm::ArrayRef<Function*> functions);

}  // namespace ufunc::tool
