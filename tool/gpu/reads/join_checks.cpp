// See join_checks.hpp.
#include "join_checks.hpp"

#include "../../stops/stops.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool {
namespace {

// The operands of joined checks all take registers at once.
constexpr std::size_t most_joined_checks = 8;

// A branch whose other side stops the element, after it has noted an address.
struct range_check {
  llvm::BranchInst* branch;
  Value* is_fine;
  BasicBlock* passed;
  BasicBlock* failed;
};

std::optional<range_check> check_at_end_of(BasicBlock& block) {
  auto* branch = dyn_cast<llvm::BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional()) return std::nullopt;
  BasicBlock* const failed = branch->getSuccessor(1);
  if (failed->getSinglePredecessor() != &block || !isa<llvm::UnreachableInst>(failed->getTerminator()) ||
      llvm::none_of(*failed, [](const Instruction& step) { return callee_name(&step) == address_marker; }))
    return std::nullopt;
  // The stop's block is to get another predecessor in the place of this one.
  llvm::FoldSingleEntryPHINodes(failed);
  return range_check{branch, branch->getCondition(), branch->getSuccessor(0), failed};
}

// Adds the instructions of these blocks that the value needs, each after its operands. Returns false if one
// of them may not run before the blocks.
bool add_needed(Value* value, const block_set& blocks, llvm::SetVector<Instruction*>& needed) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || !blocks.contains(instruction->getParent()) || needed.contains(instruction))
    return true;
  const bool may_move = llvm::isSafeToSpeculativelyExecute(instruction) &&
                        llvm::all_of(instruction->operands(),
                                     [&](Value* operand) { return add_needed(operand, blocks, needed); });
  if (may_move) needed.insert(instruction);
  return may_move;
}

// Adds the later checks that can be made together with the first, and moves their operands before it.
void add_later_checks(std::vector<range_check>& checks) {
  llvm::BranchInst& first = *checks.front().branch;
  block_set between;
  while (checks.size() < most_joined_checks) {
    BasicBlock& block = *checks.back().passed;
    const std::optional<range_check> next = check_at_end_of(block);
    if (!next || block.getSinglePredecessor() == nullptr ||
        llvm::any_of(block, [](const Instruction& step) { return step.mayHaveSideEffects(); }))
      return;
    between.insert(&block);
    llvm::SetVector<Instruction*> needed;
    if (!add_needed(next->is_fine, between, needed)) return;
    for (Instruction& step : *next->failed) {
      for (Value* operand : step.operands()) {
        if (!add_needed(operand, between, needed)) return;
      }
    }
    for (Instruction* step : needed) step->moveBefore(*first.getParent(), first.getIterator());
    checks.push_back(*next);
  }
}

// Only an element that fails the joined check goes through the checks one by one.
void join(llvm::ArrayRef<range_check> checks) {
  llvm::BranchInst& first = *checks.front().branch;
  BasicBlock* one_by_one = checks.back().failed;
  for (const range_check& next : llvm::reverse(checks.drop_back())) {
    BasicBlock* const earlier = BasicBlock::Create(first.getContext(), "which", first.getFunction());
    ir_builder(earlier).CreateCondBr(next.is_fine, one_by_one, next.failed);
    one_by_one = earlier;
  }
  first.setSuccessor(1, one_by_one);
  for (const range_check& next : checks.drop_front()) {
    first.setCondition(ir_builder(&first).CreateAnd(first.getCondition(), next.is_fine));
    llvm::ReplaceInstWithInst(next.branch, llvm::BranchInst::Create(next.passed));
  }
}

}  // namespace

void join_checks(Function& function) {
  for (BasicBlock* block : llvm::to_vector(llvm::depth_first(&function))) {
    const std::optional<range_check> first = check_at_end_of(*block);
    if (!first) continue;
    std::vector<range_check> checks{*first};
    add_later_checks(checks);
    if (checks.size() > 1) join(checks);
  }
}

}  // namespace ufunc::tool
