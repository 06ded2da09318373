// Copies some functions, and all that they reach, from one module into another of the same context.
#pragma once

#include "ir.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include <set>

namespace ufunc::tool {

using symbol_set = llvm::SetVector<llvm::GlobalValue*>;
using symbol_test = llvm::function_ref<bool(const llvm::GlobalValue&)>;

// An empty module for the same target, in the same context.
std::unique_ptr<Module> module_like(const Module& model, StringRef name);

// With -g, a copy would otherwise carry all of the file's types.
void keep_only_lines(Module& module);

// As its line tables name them.
std::set<std::string> source_files_of(Module& module);

// Adds what the symbols from `first` on refer to, and what that does in turn. It looks only into those that
// pass `is_open`.
void add_symbols_reached(symbol_set& symbols, std::size_t first, symbol_test is_open);

// The functions themselves, and all that their definitions lead to.
symbol_set symbols_reached_from(llvm::ArrayRef<Function*> functions);

// Those that pass `is_open` become internal definitions, and the others declarations. A symbol that `copies`
// has already is left alone.
void copy_symbols(const symbol_set& symbols, symbol_test is_open, Module& into,
                  llvm::ValueToValueMapTy& copies);

// The two halves of that, for one symbol. The second needs all that the symbol refers to in `copies`.
llvm::GlobalValue* declare_copy(const llvm::GlobalValue& symbol, Module& copy);
void define_copy(llvm::GlobalValue& symbol, llvm::ValueToValueMapTy& copies);

}  // namespace ufunc::tool
