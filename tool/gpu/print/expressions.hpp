// The expression for each scalar of an instruction's result.
#pragma once

#include "values.hpp"

namespace ufunc::tool::print {

// `operands` has the scalars of each operand. For arithmetic, comparisons, casts, addresses, and the
// instructions that only rearrange scalars.
scalar_texts print_operation(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands);

// For a call to an intrinsic or to the C library. One that returns nothing gives a single expression.
scalar_texts print_library_call(const CallBase& call, llvm::ArrayRef<scalar_texts> arguments);

// For an atomic access. A store gives a statement. `name` is that of the result's first scalar.
scalar_texts print_atomic(const Instruction& instruction, llvm::ArrayRef<scalar_texts> operands,
                          const std::string& name);

scalar_texts print_load(const llvm::LoadInst& load, const std::string& address);
// Statements.
scalar_texts print_store(const llvm::StoreInst& store, const scalar_texts& value, const std::string& address);

}  // namespace ufunc::tool::print
