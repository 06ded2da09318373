// See lean_copy.hpp.
#include "lean_copy.hpp"

#include "../ir/allocation.hpp"
#include "../ir/passes.hpp"

#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::cpu {
namespace {

class lean_copier {
 public:
  lean_copier(Module& module, effects& known) : module_(module), known_(known) {}

  bool allocates = false;

  Function* copy_of(Function& original) {
    if (Function* known = copies_.lookup(&original)) return known;
    llvm::ValueToValueMapTy twins;
    Function* const copy = copies_[&original] = llvm::CloneFunction(&original, twins);
    copy->setLinkage(Function::InternalLinkage);
    forget_promises(*copy);
    std::vector<Instruction*> exits;
    for (BasicBlock& block : original) {
      for (Instruction& instruction : block) {
        auto* twin = cast<Instruction>(twins[&instruction]);
        if (known_.has_effect(instruction) || !redirect(*twin)) {
          exits.push_back(twin);
          break;
        }
      }
    }
    for (Instruction* exit : exits) {
      ir_builder b(exit);
      call_runtime(b, "ufunc_leave", {})->setDoesNotReturn();
      llvm::changeToUnreachable(exit);
    }
    drop_handlers(*copy);
    if (returning_blocks(*copy).empty()) copy->setDoesNotReturn();
    note_allocations(*copy);
    return copy;
  }

 private:
  template <class FunctionOrCall>
  static void forget_promises(FunctionOrCall& holder) {
    for (const auto kind :
         {llvm::Attribute::WillReturn, llvm::Attribute::Memory, llvm::Attribute::MustProgress})
      holder.removeFnAttr(kind);
  }

  llvm::CallInst* call_runtime(ir_builder& b, StringRef name, llvm::ArrayRef<Value*> arguments) {
    const std::vector<Type*> parameters(arguments.size(), b.getPtrTy());
    return b.CreateCall(
        module_.getOrInsertFunction(name, llvm::FunctionType::get(b.getVoidTy(), parameters, false)),
        arguments);
  }

  // Returns false if the callee always leaves.
  bool redirect(Instruction& twin) {
    auto* call = dyn_cast<CallBase>(&twin);
    Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee == nullptr || callee->isDeclaration()) return true;
    call->setCalledFunction(copy_of(*callee));
    forget_promises(*call);
    return !call->getCalledFunction()->doesNotReturn();
  }

  void note_allocations(Function& copy) {
    for (auto* call : all_of_kind<CallBase>(copy)) {
      ir_builder b(call);
      if (is_release(*call)) call_runtime(b, "ufunc_note_release", call->getArgOperand(0));
      if (!gives_fresh_memory(*call)) continue;
      allocates = true;
      const StringRef name = callee_name(call);
      const char* release =
          name.starts_with("_Znw") ? "_ZdlPv" : (name.starts_with("_Zna") ? "_ZdaPv" : "free");
      b.SetInsertPoint(call->getNextNode());
      call_runtime(b, "ufunc_note_allocation",
                   {call, module_.getOrInsertFunction(release, b.getVoidTy(), b.getPtrTy()).getCallee()});
    }
  }

  Module& module_;
  effects& known_;
  llvm::DenseMap<Function*, Function*> copies_;
};

}  // namespace

lean_copy make_lean_copy(Function& entry, effects& known) {
  lean_copier copier(*entry.getParent(), known);
  Function* copy = copier.copy_of(entry);
  return {copy->doesNotReturn() ? nullptr : copy, copier.allocates};
}

}  // namespace ufunc::tool::cpu
