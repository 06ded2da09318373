// The expression for each leaf of an instruction's result.
#pragma once

#include "values.hpp"

namespace ufunc::tool::print {

// `operands` has the leaves of each operand. For arithmetic, comparisons, casts, addresses, and the
// instructions that only rearrange leaves.
leaves print_operation(const Instruction& instruction, llvm::ArrayRef<leaves> operands);

// For a call to an intrinsic or to the C library. One that returns nothing gives a single expression.
leaves print_library_call(const CallBase& call, llvm::ArrayRef<leaves> arguments);

// For an atomic access. A store gives a statement. `name` is that of the result's first leaf.
leaves print_atomic(const Instruction& instruction, llvm::ArrayRef<leaves> operands, const std::string& name);

leaves print_load(const llvm::LoadInst& load, const std::string& address);
// Statements.
leaves print_store(const llvm::StoreInst& store, const leaves& value, const std::string& address);

}  // namespace ufunc::tool::print
