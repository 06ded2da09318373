// See hot_paths.hpp.
#include "hot_paths.hpp"

#include "../ir/passes.hpp"
#include "lane_obstacles.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/InlineCost.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::cpu {
namespace {

bool calls_itself(Function& function) {
  llvm::SetVector<Function*> reached;
  for (std::size_t next = 0; next <= reached.size(); ++next) {
    for (auto* call : all_of_kind<CallBase>(next == 0 ? function : *reached[next - 1])) {
      if (call->getCalledFunction() != nullptr) reached.insert(call->getCalledFunction());
    }
  }
  return reached.contains(&function);
}

// A function that fills a span, or that makes a call on each trip of a loop, can avoid that only by having
// nothing to do.
bool is_likely_hot(const Instruction& instruction, const llvm::DominatorTree& dominators,
                   const llvm::LoopInfo& loops) {
  if (is_loop_lane(*instruction.getFunction()) && instruction.isAtomic() &&
      address_written_by(instruction) != nullptr)
    return true;
  const Value* written = nullptr;
  if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction)) written = store->getPointerOperand();
  if (const auto* fill = dyn_cast<llvm::MemIntrinsic>(&instruction)) written = fill->getRawDest();
  if (written != nullptr && !is_private_memory(written))
    return !isa<GlobalVariable>(llvm::getUnderlyingObject(written));
  const llvm::Loop* loop = loops.getLoopFor(instruction.getParent());
  return loop != nullptr && loop->getLoopLatch() != nullptr &&
         dominators.dominates(instruction.getParent(), loop->getLoopLatch());
}

// Whether a test that is the same for all lanes decides if they come to the block.
bool is_behind_shared_test(const BasicBlock& block, const llvm::DominatorTree& dominators) {
  llvm::SetVector<const Value*> varying;
  for (const llvm::Argument& word : llvm::drop_begin(block.getParent()->args())) varying.insert(&word);
  for (const Instruction& instruction : llvm::instructions(*block.getParent())) {
    if (isa<llvm::AllocaInst, llvm::PHINode>(instruction)) varying.insert(&instruction);
  }
  for (std::size_t next = 0; next < varying.size(); ++next)
    varying.insert(varying[next]->user_begin(), varying[next]->user_end());
  for (const llvm::DomTreeNode* node = dominators.getNode(&block); node != nullptr; node = node->getIDom()) {
    const BasicBlock* before = node->getBlock()->getSinglePredecessor();
    if (before != nullptr && before->getSingleSuccessor() == nullptr &&
        !varying.contains(before->getTerminator()))
      return true;
  }
  return false;
}

// A callee that computes, and that was too large or too recursive to inline, is as likely to be called as
// not. Vector code would then do part of each element's work only for the scalar code to do it again.
bool is_likely_computation(const Instruction& instruction, const llvm::DominatorTree& dominators) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
  const auto computes = [](const Instruction& next) {
    return next.isBinaryOp() && next.getType()->isFloatingPointTy();
  };
  return callee != nullptr && llvm::any_of(llvm::instructions(*callee), computes) &&
         !is_behind_shared_test(*call->getParent(), dominators);
}

// `is_settled` says whether optimising further could not remove an instruction's obstacle.
std::optional<obstacle> give_up_at(lane_function& lane,
                                   llvm::function_ref<bool(const Instruction&)> is_settled) {
  Function& function = *lane.function;
  std::vector<std::pair<Instruction*, obstacle>> found;
  for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(&function)) {
    for (Instruction& instruction : *block) {
      if (std::string what = is_settled(instruction) ? what_prevents(instruction) : ""; !what.empty())
        found.emplace_back(&instruction, obstacle{instruction.getDebugLoc().get(), what});
    }
  }
  if (found.empty()) return std::nullopt;
  const llvm::DominatorTree dominators(function);
  const llvm::LoopInfo loops(dominators);
  const std::vector<llvm::ReturnInst*> exits = all_of_kind<llvm::ReturnInst>(function);
  for (const auto& [instruction, words] : found) {
    const auto is_passed = [&, at = instruction](const Instruction* exit) {
      return dominators.dominates(at->getParent(), exit->getParent());
    };
    if (llvm::all_of(exits, is_passed) || is_likely_computation(*instruction, dominators)) return words;
  }
  std::erase_if(found, [&](const auto& next) { return is_likely_hot(*next.first, dominators, loops); });
  if (found.empty()) return std::nullopt;
  if (!lane.cold_path) lane.cold_path = found.front().second;
  block_set doomed;
  for (const auto& [instruction, words] : found) doomed.insert(instruction->getParent());
  for (BasicBlock* block : doomed) {
    ir_builder b(first_after_phis(*block));
    b.CreateIntrinsic(b.getVoidTy(), llvm::Intrinsic::trap, {});
    llvm::changeToUnreachable(&*b.GetInsertPoint());
  }
  if (!returning_blocks(function).contains(&function.getEntryBlock())) return found.front().second;
  give_up_instead_of_failing(function);
  return std::nullopt;
}

bool is_call_with_effects(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         call->getCalledFunction()->isDeclaration() &&
         !call->getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory() &&
         !callee_name(call).starts_with("_Zn") && !callee_name(call).starts_with("_Zd") &&
         !isa<llvm::IntrinsicInst>(call);
}

}  // namespace

void give_up_instead_of_failing(Function& lane) {
  const block_set returning = returning_blocks(lane);
  for (auto* branch : all_of_kind<llvm::BranchInst>(lane)) {
    for (unsigned side = 0; returning.contains(branch->getParent()) && branch->isConditional() && side < 2;
         ++side) {
      if (returning.contains(branch->getSuccessor(side))) continue;
      ir_builder b(branch);
      if (!isa<llvm::UnreachableInst>(first_after_phis(*branch->getSuccessor(side)))) {
        b.CreateCall(lane_marker(*lane.getParent(), give_up_marker, b.getInt1Ty()),
                     side == 0 ? branch->getCondition() : b.CreateNot(branch->getCondition()));
      }
      branch->setCondition(b.getInt1(side == 1));
    }
  }
  llvm::removeUnreachableBlocks(lane);
}

std::optional<obstacle> inline_hot_callees(lane_function& lane) {
  Function& function = *lane.function;
  llvm::DenseMap<Function*, bool> can_inline;
  bool has_inlined_any = false;
  for (bool has_inlined = true; std::exchange(has_inlined, false);) {
    drop_handlers(function);
    run_passes(function, has_inlined_any ? "sroa,early-cse,simplifycfg,lower-switch" : "sroa,lower-switch");
    give_up_instead_of_failing(function);
    if (std::optional<obstacle> found = give_up_at(lane, is_call_with_effects)) return found;
    unsigned size = function.getInstructionCount();
    for (auto* call : all_of_kind<CallBase>(function)) {
      Function* callee = call->getCalledFunction();
      if (callee == nullptr || callee->isDeclaration()) continue;
      if (!can_inline.contains(callee))
        can_inline[callee] = llvm::isInlineViable(*callee).isSuccess() && !calls_itself(*callee);
      if (!can_inline[callee] || size + callee->getInstructionCount() > most_lane_instructions) continue;
      size += callee->getInstructionCount();
      llvm::InlineFunctionInfo inlined;
      has_inlined |= llvm::InlineFunction(*call, inlined).isSuccess();
    }
    has_inlined_any |= has_inlined;
  }
  if (has_inlined_any) simplify(function);
  return std::nullopt;
}

std::optional<obstacle> give_up_at_obstacles(lane_function& lane) {
  return give_up_at(lane, [](const Instruction& /*instruction*/) { return true; });
}

}  // namespace ufunc::tool::cpu
