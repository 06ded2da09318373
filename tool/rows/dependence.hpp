// What in a function follows from some of its values, through their uses and through the branches that they
// decide.
#pragma once

#include "../ir/ir.hpp"

#include <llvm/Analysis/PostDominators.h>

namespace ufunc::tool::rows {

class dependence {
 public:
  explicit dependence(Function& function) : after_(function) {}

  // Returns whether it is new.
  bool add(const Value* value) {
    if (contains(value)) return false;
    for (std::vector waiting{value}; !waiting.empty();) {
      const Value* next = waiting.back();
      waiting.pop_back();
      if (!dependent_.insert(next).second) continue;
      llvm::append_range(waiting, next->users());
      const auto* branch = dyn_cast<Instruction>(next);
      if (branch != nullptr && is_choice(*branch))
        llvm::append_range(waiting, decided_by(*branch, &conditional_));
    }
    return true;
  }

  bool contains(const Value* value) const { return dependent_.contains(value); }
  // Whether a dependent branch decides if the block is run.
  bool is_conditional(const BasicBlock* block) const { return conditional_.contains(block); }

  static bool is_choice(const Instruction& instruction) {
    return instruction.isTerminator() && instruction.getNumSuccessors() > 1;
  }

  // Where a branch's ways meet again, or null.
  BasicBlock* join_of(const Instruction& branch) const {
    return after_.getNode(branch.getParent())->getIDom()->getBlock();
  }

  // All that comes before the ways meet, and the phis there.
  std::vector<const Instruction*> decided_by(
      const Instruction& branch, llvm::SmallPtrSetImpl<const BasicBlock*>* blocks = nullptr) const {
    std::vector<const Instruction*> decided;
    const BasicBlock* join = join_of(branch);
    llvm::df_iterator_default_set<const BasicBlock*> seen;
    if (join != nullptr) {
      seen.insert(join);
      for (const llvm::PHINode& phi : join->phis()) decided.push_back(&phi);
    }
    for (const BasicBlock* way : llvm::successors(&branch)) {
      for (const BasicBlock* block : llvm::depth_first_ext(way, seen)) {
        if (blocks != nullptr) blocks->insert(block);
        llvm::append_range(decided, llvm::make_pointer_range(*block));
      }
    }
    return decided;
  }

 private:
  llvm::PostDominatorTree after_;
  llvm::SmallPtrSet<const Value*, 32> dependent_;
  llvm::SmallPtrSet<const BasicBlock*, 16> conditional_;
};

}  // namespace ufunc::tool::rows
