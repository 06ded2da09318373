// See indirect_calls.hpp.
#include "indirect_calls.hpp"

#include "../ir/copy_symbols.hpp"
#include "../stops/stops.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

namespace ufunc::tool {
namespace {

// For each function, the values of `key` that mean it.
using choices = llvm::MapVector<Function*, std::vector<Constant*>>;

// Leaves the builder at the original call, where none has matched.
void branch_to_callees(ir_builder& b, CallBase& call, Value* key, const choices& callees) {
  BasicBlock* const after = call.getParent()->splitBasicBlock(call.getNextNode(), "called");
  llvm::PHINode* result = nullptr;
  if (!call.getType()->isVoidTy()) {
    result = llvm::PHINode::Create(call.getType(), static_cast<unsigned>(callees.size()) + 1, call.getName(),
                                   after->begin());
    call.replaceAllUsesWith(result);
  }
  for (const auto& [callee, keys] : callees) {
    BasicBlock* const test = call.getParent();
    BasicBlock* const otherwise = test->splitBasicBlock(&call, "other");
    BasicBlock* const matched =
        BasicBlock::Create(call.getContext(), "matched", call.getFunction(), otherwise);
    test->getTerminator()->eraseFromParent();
    b.SetInsertPoint(test);
    b.SetCurrentDebugLocation(call.getDebugLoc());
    std::vector<Value*> matches;
    for (Constant* next : keys) matches.push_back(b.CreateICmpEQ(key, next));
    b.CreateCondBr(b.CreateOr(matches), matched, otherwise);
    b.SetInsertPoint(matched);
    auto* direct = cast<llvm::CallInst>(b.Insert(call.clone()));
    direct->setCalledFunction(callee);
    direct->setCallingConv(callee->getCallingConv());
    direct->setTailCallKind(llvm::CallInst::TCK_None);
    direct->setMetadata(llvm::LLVMContext::MD_callees, nullptr);
    b.CreateBr(after);
    if (result != nullptr) result->addIncoming(direct, matched);
  }
  if (result != nullptr) result->addIncoming(&call, call.getParent());
  b.SetInsertPoint(&call);
}

// The pointer to the virtual table, if the call still plainly goes through it. Testing that spares a load.
Value* table_pointer_of(CallBase& call, const call_targets& guessed) {
  auto* load = dyn_cast<llvm::LoadInst>(call.getCalledOperand());
  if (load == nullptr || !guessed.is_virtual) return nullptr;
  llvm::APInt offset(64, 0);
  Value* table = load->getPointerOperand()->stripAndAccumulateConstantOffsets(
      call.getModule()->getDataLayout(), offset, true);
  return isa<llvm::LoadInst>(table) && offset.getSExtValue() == guessed.slot_offset ? table : nullptr;
}

// What the module has already and can share with the guessed code. The optimiser may have changed the
// parameters or the meaning of a function that only direct calls reach, so that one makes way for a fresh
// copy.
void share_symbols(const symbol_set& needed, Module& module, llvm::ValueToValueMapTy& copies) {
  for (llvm::GlobalValue* symbol : needed) {
    llvm::GlobalValue* existing = module.getNamedValue(symbol->getName());
    if (existing == nullptr) continue;
    const auto* function = dyn_cast<Function>(existing);
    const bool is_same = function != nullptr ? function->isDeclaration() || function->hasAddressTaken()
                                             : !existing->hasLocalLinkage() || is_element_variable(*existing);
    if (is_same) {
      copies[symbol] = existing;
    } else {
      existing->setName(existing->getName() + ".optimised");
    }
  }
}

symbol_set symbols_for_guesses(Module& module, Module& reserve, const site_facts& facts) {
  symbol_set needed;
  const auto add_targets_in = [&](Function& function) {
    for (const CallBase* call : indirect_calls_in(function)) {
      for (const call_target& target : guessed_targets(*call, facts).targets) {
        needed.insert(reserve.getFunction(target.function));
        if (!target.table.empty()) needed.insert(reserve.getNamedGlobal(target.table));
      }
    }
  };
  for (Function& function : module) add_targets_in(function);
  for (std::size_t done = 0; done < needed.size();) {
    add_symbols_reached(needed, done,
                        [](const llvm::GlobalValue& symbol) { return !symbol.isDeclaration(); });
    for (const std::size_t end = needed.size(); done < end; ++done) {
      if (auto* function = dyn_cast<Function>(needed[done])) add_targets_in(*function);
    }
  }
  return needed;
}

void guess_call(CallBase& call, const call_targets& guessed) {
  Module& module = *call.getModule();
  Value* const table = table_pointer_of(call, guessed);
  ir_builder b(&call);
  choices callees;
  for (const call_target& target : guessed.targets) {
    Function* callee = module.getFunction(target.function);
    if (callee->getName() == "__cxa_pure_virtual") continue;
    if (table != nullptr) {
      callees[callee].push_back(cast<Constant>(byte_offset(
          b, module.getNamedGlobal(target.table), static_cast<std::uint64_t>(target.address_point))));
    } else {
      callees[callee] = {callee};
    }
  }
  Value* const key = table != nullptr ? table : call.getCalledOperand();
  branch_to_callees(b, call, key, callees);
  stop_here(
      b, detail::stop_kind::needs_cpu,
      guessed.is_virtual
          ? "it made a virtual call on an object of a class that neither this file nor an exported one has"
          : "it called through a pointer to a function whose address neither this file nor an exported one "
            "takes",
      {nullptr, key});
}

}  // namespace

bool resolve_known_calls(pointer_flow& flow) {
  std::vector<std::pair<CallBase*, choices>> known;
  for (Function* function : flow.functions()) {
    for (CallBase* call : indirect_calls_in(*function)) {
      const std::optional<std::vector<Function*>> callees = flow.callees_of(*call);
      if (!callees) continue;
      known.emplace_back(call, choices{});
      for (Function* callee : *callees) known.back().second[callee] = {callee};
    }
  }
  for (const auto& [call, callees] : known) {
    ir_builder b(call);
    Value* const pointer = call->getCalledOperand();
    branch_to_callees(b, *call, pointer, callees);
    stop_here(b, detail::stop_kind::strayed, "it called through a stray pointer", {nullptr, pointer});
  }
  return !known.empty();
}

bool has_indirect_calls(Module& module) {
  return llvm::any_of(module, [](Function& function) { return !indirect_calls_in(function).empty(); });
}

void keep_call_targets(Module& reserve, const site_facts& facts) {
  std::vector<llvm::GlobalValue*> kept;
  for (const call_targets& call : facts.indirect_calls) {
    for (const call_target& target : call.targets) {
      kept.push_back(reserve.getFunction(target.function));
      if (!target.table.empty()) kept.push_back(reserve.getNamedGlobal(target.table));
    }
  }
  llvm::appendToCompilerUsed(reserve, kept);
}

void guess_calls(Module& module, Module& reserve, const site_facts& facts) {
  const symbol_set needed = symbols_for_guesses(module, reserve, facts);
  llvm::ValueToValueMapTy copies;
  share_symbols(needed, module, copies);
  copy_symbols(
      needed, [](const llvm::GlobalValue& symbol) { return !symbol.isDeclaration(); }, module, copies);
  for (llvm::GlobalValue* symbol : needed) {
    if (symbol->hasAvailableExternallyLinkage())
      cast<llvm::GlobalValue>(copies[symbol])->setLinkage(symbol->getLinkage());
  }
  for (Function& function : module) {
    for (CallBase* call : indirect_calls_in(function)) guess_call(*call, guessed_targets(*call, facts));
  }
}

}  // namespace ufunc::tool
