// What LLVM knows of one function's loops and of the ranges of its values.
#pragma once

#include "ir.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>

namespace ufunc::tool {

struct function_analyses {
  explicit function_analyses(Function& function)
      : dominators(function),
        loops(dominators),
        library(no_library),
        assumptions(function),
        evolution(function, library, assumptions, dominators, loops) {}

  // Null unless the value changes by the same amount on each trip of the loop.
  const llvm::SCEVAddRecExpr* steps_of(Value* value, const llvm::Loop& loop) {
    if (!evolution.isSCEVable(value->getType())) return nullptr;
    const auto* steps = dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(value));
    return steps != nullptr && steps->getLoop() == &loop && steps->isAffine() ? steps : nullptr;
  }

  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::TargetLibraryInfoImpl no_library = unknown_library();
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

}  // namespace ufunc::tool
