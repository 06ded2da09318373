// The LLVM names that every step uses, and a few small questions about IR.
#pragma once

#include "llvm_versions.hpp"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace ufunc::tool {

using llvm::BasicBlock;
using llvm::CallBase;
using llvm::cast;
using llvm::Constant;
using llvm::dyn_cast;
using llvm::Function;
using llvm::GlobalVariable;
using llvm::Instruction;
using llvm::isa;
using llvm::Module;
using llvm::StringRef;
using llvm::Type;
using llvm::Value;
using ir_builder = llvm::IRBuilder<>;
using block_set = llvm::SmallPtrSet<BasicBlock*, 16>;

// A list that stays valid while the function is being changed.
template <class Kind>
std::vector<Kind*> all_of_kind(Function& function) {
  std::vector<Kind*> found;
  for (Instruction& instruction : llvm::instructions(function)) {
    if (auto* match = dyn_cast<Kind>(&instruction)) found.push_back(match);
  }
  return found;
}

template <class Kind>
std::vector<Kind*> all_of_kind(Module& module) {
  std::vector<Kind*> found;
  for (Function& function : module) llvm::append_range(found, all_of_kind<Kind>(function));
  return found;
}

inline std::vector<CallBase*> indirect_calls_in(Function& function) {
  std::vector<CallBase*> calls = all_of_kind<CallBase>(function);
  std::erase_if(calls, [](const CallBase* call) { return !call->isIndirectCall(); });
  return calls;
}

// Of a virtual table: each has an address point, and then a class whose objects point there.
inline llvm::SmallVector<llvm::MDNode*> class_labels_of(const GlobalVariable& table) {
  llvm::SmallVector<llvm::MDNode*> labels;
  table.getMetadata(llvm::LLVMContext::MD_type, labels);
  return labels;
}

// Empty for an indirect call, and for what is no call.
inline StringRef callee_name(const Value* value) {
  const auto* call = dyn_cast<CallBase>(value);
  const auto* callee = call != nullptr ? dyn_cast<Function>(call->getCalledOperand()) : nullptr;
  return callee != nullptr ? callee->getName() : "";
}

inline Value* byte_offset(ir_builder& builder, Value* pointer, std::uint64_t bytes) {
  return bytes == 0 ? pointer : builder.CreateConstGEP1_64(builder.getInt8Ty(), pointer, bytes);
}

inline llvm::AllocaInst* make_local(Function& function, Type* type, std::uint64_t alignment = 1) {
  ir_builder top(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::AllocaInst* local = top.CreateAlloca(type);
  local->setAlignment(std::max(local->getAlign(), llvm::Align(alignment)));
  return local;
}

inline void replace_and_erase(Instruction* old, Value* replacement) {
  old->replaceAllUsesWith(replacement);
  old->eraseFromParent();
}

// The symbol and the offset from it, if a constant is such an address, as a pointer or as an integer. Else
// null.
inline std::pair<llvm::GlobalObject*, std::int64_t> address_in(Constant& value,
                                                               const llvm::DataLayout& layout) {
  Value* pointer = llvm::Operator::getOpcode(&value) == Instruction::PtrToInt ? value.getOperand(0) : &value;
  llvm::APInt offset(64, 0);
  if (pointer->getType()->isPointerTy())
    pointer = pointer->stripAndAccumulateConstantOffsets(layout, offset, true);
  return {dyn_cast<llvm::GlobalObject>(pointer), offset.getSExtValue()};
}

// A function that the tool uses as a marker: it returns, and touches no memory that IR can name.
// Of a store or an atomic update; null for other instructions.
inline Value* address_written_by(const Instruction& instruction) {
  if (isa<llvm::StoreInst>(instruction)) return instruction.getOperand(1);
  return isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) ? instruction.getOperand(0) : nullptr;
}

inline Function* declare_marker(Module& module, StringRef name, Type* result,
                                llvm::ArrayRef<Type*> parameters, llvm::MemoryEffects effects) {
  auto* marker = cast<Function>(
      module.getOrInsertFunction(name, llvm::FunctionType::get(result, parameters, false)).getCallee());
  marker->setMemoryEffects(effects);
  marker->setDoesNotThrow();
  if (effects.doesNotAccessMemory()) {
    marker->setWillReturn();
    marker->setSpeculatable();
  }
  return marker;
}

// The blocks from which the function can still return.
inline block_set returning_blocks(Function& function) {
  block_set returning;
  for (auto* exit : all_of_kind<llvm::ReturnInst>(function)) {
    for (BasicBlock* block : llvm::inverse_depth_first(exit->getParent())) returning.insert(block);
  }
  return returning;
}

inline Instruction* first_after_phis(BasicBlock& block) { return &*block.getFirstNonPHIIt(); }

// Calls that compute nothing.
inline bool is_annotation(const Instruction& instruction) {
  const auto* intrinsic = dyn_cast<llvm::IntrinsicInst>(&instruction);
  return intrinsic != nullptr && intrinsic->isAssumeLikeIntrinsic() &&
         (intrinsic->getType()->isVoidTy() || intrinsic->use_empty());
}

}  // namespace ufunc::tool
