// See atomics.hpp.
#include "atomics.hpp"

#include "../../ir/analyses.hpp"
#include "../../stops/calls.hpp"
#include "../../stops/stops.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/Regex.h>
#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace ufunc::tool {
namespace {

using llvm::AtomicOrdering;

// The order is an argument, and is known only once the function is inlined.
Value* emit_float_sum(ir_builder& b, Value* address, Value* addend, Value* order) {
  Function& function = *b.GetInsertBlock()->getParent();
  const auto add_block = [&] { return BasicBlock::Create(b.getContext(), "", &function); };
  const std::array ways{add_block(), add_block()};
  BasicBlock* after = add_block();
  b.CreateCondBr(order != nullptr ? b.CreateIsNull(order) : b.getFalse(), ways[0], ways[1]);
  llvm::PHINode* found = ir_builder(after).CreatePHI(addend->getType(), 2);
  for (BasicBlock* way : ways) {
    b.SetInsertPoint(way);
    found->addIncoming(b.CreateAtomicRMW(llvm::AtomicRMWInst::FAdd, address, addend, {},
                                         way == ways[0] ? AtomicOrdering::Monotonic
                                                        : AtomicOrdering::SequentiallyConsistent),
                       way);
    b.CreateBr(after);
  }
  b.SetInsertPoint(after);
  return found;
}

bool is_ordered(const Instruction& instruction) {
  if (const auto* load = dyn_cast<llvm::LoadInst>(&instruction))
    return !load->isUnordered() && isStrongerThanMonotonic(load->getOrdering());
  if (const auto* store = dyn_cast<llvm::StoreInst>(&instruction))
    return isStrongerThanMonotonic(store->getOrdering());
  if (const auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction))
    return isStrongerThanMonotonic(update->getOrdering());
  if (const auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
    return isStrongerThanMonotonic(swap->getMergedOrdering());
  return isa<llvm::FenceInst>(instruction);
}

// A call may do anything.
bool may_write_shared_memory(Instruction& instruction) {
  Value* address = address_written_by(instruction);
  if (auto* fill = dyn_cast<llvm::MemIntrinsic>(&instruction)) address = fill->getRawDest();
  if (address != nullptr) return !isa<llvm::AllocaInst>(llvm::getUnderlyingObject(address, 0));
  return isa<CallBase>(instruction) && instruction.mayWriteToMemory() && !is_annotation(instruction) &&
         !callee_name(&instruction).starts_with("ufunc.");
}

// A loop that tries a swap again with the value that it has just found waits for nobody.
bool may_wait(Instruction& instruction) {
  if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
    const Value* expected = swap->getCompareOperand();
    return !isa<llvm::PHINode>(isa<llvm::BitCastInst>(expected) ? cast<Instruction>(expected)->getOperand(0)
                                                                : expected);
  }
  if (instruction.isAtomic() || instruction.isVolatile()) return !instruction.use_empty();
  const auto* call = dyn_cast<CallBase>(&instruction);
  return call != nullptr && llvm::any_of(functions_called(call->getCalledFunction()), [](Function* callee) {
           return llvm::any_of(llvm::instructions(*callee),
                               [](const Instruction& next) { return next.isAtomic(); });
         });
}

}  // namespace

bool end_waits_after_stops(llvm::ArrayRef<Function*> functions, GlobalVariable& links) {
  if (study_calls(functions).can_stop.empty()) return false;
  llvm::SmallVector<BasicBlock*> latches;
  for (Function* function : functions) {
    const function_analyses analyses(*function);
    for (const llvm::Loop* loop : analyses.loops.getLoopsInPreorder()) {
      if (llvm::any_of(loop->blocks(), [](BasicBlock* block) { return llvm::any_of(*block, may_wait); }))
        loop->getLoopLatches(latches);
    }
  }
  for (BasicBlock* latch : latches) {
    ir_builder b(latch->getTerminator());
    stop_unless(b, b.CreateNot(call_prelude(b, "has_any_stopped", b.getInt1Ty(), {&links})),
                detail::stop_kind::needs_cpu, unreported_stop);
  }
  return !latches.empty();
}

void spell_out_float_sums(Module& module) {
  // libstdc++'s take the address, and libc++'s the atomic_ref, which holds nothing else.
  static const llvm::Regex names(
      "^_ZNSt13__atomic_impl15__(fetch_add|fetch_sub|add_fetch|sub_fetch)_fltI[fd]E|"
      "^_ZNKSt3__[0-9a-z]+10atomic_refI[fd]E9(fetch_add|fetch_sub)");
  for (Function& function : module) {
    llvm::SmallVector<StringRef, 3> parts;
    if (function.isDeclaration() || !names.match(function.getName(), &parts)) continue;
    const StringRef operation = parts[1].empty() ? parts[2] : parts[1];
    function.deleteBody();
    function.setLinkage(Function::InternalLinkage);
    ir_builder b(BasicBlock::Create(module.getContext(), "", &function));
    Value* address = function.getArg(0);
    if (parts[1].empty()) address = b.CreateLoad(b.getPtrTy(), address);
    Value* addend = function.getArg(1);
    if (operation.contains("sub")) addend = b.CreateFNeg(addend);
    Value* found = emit_float_sum(b, address, addend, function.arg_size() > 2 ? function.getArg(2) : nullptr);
    b.CreateRet(operation.starts_with("fetch") ? found : b.CreateFAdd(found, addend));
  }
}

bool lower_own_atomics(pointer_flow& flow) {
  const auto is_own = [&](const target& place) { return flow.regions()[place.region].is_own(); };
  std::vector<Instruction*> found;
  for (Function* function : flow.functions()) {
    for (Instruction& instruction : llvm::instructions(*function)) {
      if (!instruction.isAtomic() || isa<llvm::FenceInst>(instruction)) continue;
      Value* written = address_written_by(instruction);
      const target_set targets = flow.targets_of(written != nullptr ? written : instruction.getOperand(0));
      if (!targets.empty() && llvm::all_of(targets, is_own)) found.push_back(&instruction);
    }
  }
  for (Instruction* instruction : found) {
    if (auto* load = dyn_cast<llvm::LoadInst>(instruction)) {
      load->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto* store = dyn_cast<llvm::StoreInst>(instruction)) {
      store->setAtomic(AtomicOrdering::NotAtomic);
    } else if (auto* update = dyn_cast<llvm::AtomicRMWInst>(instruction)) {
      llvm::lowerAtomicRMWInst(update);
    } else {
      llvm::lowerAtomicCmpXchgInst(cast<llvm::AtomicCmpXchgInst>(instruction));
    }
  }
  return !found.empty();
}

void add_fences(llvm::ArrayRef<Function*> functions) {
  std::vector<Instruction*> ordered;
  std::vector<Instruction*> writes;
  for (Function* function : functions) {
    for (Instruction& instruction : llvm::instructions(*function)) {
      if (is_ordered(instruction)) ordered.push_back(&instruction);
      if (may_write_shared_memory(instruction)) writes.push_back(&instruction);
    }
  }
  const auto observes = [](const Instruction* next) {
    return isa<llvm::FenceInst>(next) || !next->use_empty();
  };
  const auto follows_write = [&](const Instruction* next) {
    return llvm::any_of(writes, [&](const Instruction* write) {
      return write != next &&
             (write->getFunction() != next->getFunction() || llvm::isPotentiallyReachable(write, next));
    });
  };
  if (llvm::none_of(ordered, observes) || llvm::none_of(ordered, follows_write)) return;
  for (Instruction* next : ordered) {
    ir_builder b(next);
    call_prelude(b, "fence", b.getVoidTy(), {});
    b.SetInsertPoint(next->getNextNode());
    if (!next->use_empty()) call_prelude(b, "fence", b.getVoidTy(), {});
  }
}

}  // namespace ufunc::tool
