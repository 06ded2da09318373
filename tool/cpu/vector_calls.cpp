// See vector_calls.hpp.
#include "vector_calls.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool::cpu {
namespace {

// A vector of bits, which only the optimiser makes, has registers of its own under AVX-512.
bool depends_on_instruction_set(Type* type) {
  if (type->isVectorTy())
    return type->getPrimitiveSizeInBits() > 128 || type->getScalarSizeInBits() == 1 ||
           type->isPtrOrPtrVectorTy();
  return type->isAggregateType() && llvm::any_of(type->subtypes(), depends_on_instruction_set);
}

void call_through_memory(CallBase& call, StringRef features) {
  Function& caller = *call.getFunction();
  // The operands end with the callee, and the result follows them.
  std::vector<Value*> operands(call.arg_begin(), call.arg_end());
  operands.push_back(call.getCalledOperand());
  std::vector<Type*> members;
  for (const Value* operand : operands) members.push_back(operand->getType());
  const bool has_result = !call.getType()->isVoidTy();
  if (has_result) members.push_back(call.getType());
  auto* frame_type = llvm::StructType::get(call.getContext(), members);
  const auto result_index = static_cast<unsigned>(operands.size());

  ir_builder b(call.getContext());
  Function* relay = Function::Create(llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy()}, false),
                                     Function::InternalLinkage, "relay", caller.getParent());
  const llvm::Attribute own_features = caller.getFnAttribute("target-features");
  relay->addFnAttr("target-features", own_features.isValid() ? own_features.getValueAsString() : features);
  relay->addFnAttr(llvm::Attribute::NoInline);
  relay->setUWTableKind(llvm::UWTableKind::Async);
  b.SetInsertPoint(BasicBlock::Create(call.getContext(), "", relay));
  std::vector<Value*> loaded;
  for (unsigned k = 0; k < result_index; ++k)
    loaded.push_back(b.CreateLoad(members[k], b.CreateStructGEP(frame_type, relay->getArg(0), k)));
  llvm::CallInst* inner =
      b.CreateCall(call.getFunctionType(), loaded.back(), llvm::ArrayRef(loaded).drop_back());
  inner->setAttributes(call.getAttributes());
  inner->setCallingConv(call.getCallingConv());
  if (has_result) b.CreateStore(inner, b.CreateStructGEP(frame_type, relay->getArg(0), result_index));
  b.CreateRetVoid();

  Value* frame = make_local(caller, frame_type);
  b.SetInsertPoint(&call);
  for (unsigned k = 0; k < result_index; ++k)
    b.CreateStore(operands[k], b.CreateStructGEP(frame_type, frame, k));
  if (auto* invoke = dyn_cast<llvm::InvokeInst>(&call)) {
    llvm::SplitCriticalEdge(invoke, 0);
    b.CreateInvoke(relay, invoke->getNormalDest(), invoke->getUnwindDest(), frame);
    llvm::FoldSingleEntryPHINodes(invoke->getNormalDest());
    b.SetInsertPoint(invoke->getNormalDest()->getFirstInsertionPt());
  } else {
    b.CreateCall(relay, frame);
  }
  if (has_result)
    call.replaceAllUsesWith(b.CreateLoad(call.getType(), b.CreateStructGEP(frame_type, frame, result_index)));
  call.eraseFromParent();
}

}  // namespace

void pass_wide_vectors_in_memory(Module& module, StringRef features) {
  for (auto* call : all_of_kind<CallBase>(module)) {
    if (isa<llvm::IntrinsicInst>(call) || call->isInlineAsm()) continue;
    const auto is_wide = [](const Value* argument) {
      return depends_on_instruction_set(argument->getType());
    };
    if (is_wide(call) || llvm::any_of(call->args(), is_wide)) call_through_memory(*call, features);
  }
}

}  // namespace ufunc::tool::cpu
