// Copies some functions, and all that they reach, from one module into another of the same context.
#pragma once

#include "ir.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ufunc::tool {

using symbol_set = llvm::SetVector<llvm::GlobalValue*>;
using symbol_test = llvm::function_ref<bool(const llvm::GlobalValue&)>;

// Adds what the symbols from `first` on refer to, and what that does in turn. It looks only into those that
// pass `is_open`.
void add_symbols_reached(symbol_set& symbols, std::size_t first, symbol_test is_open);

// Those that pass `is_open` become internal definitions, and the others declarations. A symbol that `copies`
// has already is left alone.
void copy_symbols(const symbol_set& symbols, symbol_test is_open, Module& into,
                  llvm::ValueToValueMapTy& copies);

}  // namespace ufunc::tool
