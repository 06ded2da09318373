// See static_initialisers.hpp.
#include "static_initialisers.hpp"

#include "../ir/passes.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

// The function's own handlers would destroy locals that were never made.
void only_release_guard_on_throw(Function& function, Value* guard) {
  ir_builder b(BasicBlock::Create(function.getContext(), "failed", &function));
  llvm::LandingPadInst* thrown = b.CreateLandingPad(llvm::StructType::get(b.getPtrTy(), b.getInt32Ty()), 0);
  thrown->setCleanup(true);
  b.CreateCall(function.getParent()->getOrInsertFunction("__cxa_guard_abort", b.getVoidTy(), b.getPtrTy()),
               guard);
  b.CreateResume(thrown);
  for (auto* invoke : all_of_kind<llvm::InvokeInst>(function)) invoke->setUnwindDest(b.GetInsertBlock());
}

// Whether code from `start` on uses a value, or a local, of the code before it.
bool depends_on_earlier_code(BasicBlock& start) {
  block_set later;
  for (BasicBlock* block : llvm::depth_first(&start)) later.insert(block);
  block_set earlier;
  for (BasicBlock* block : llvm::inverse_depth_first(&start)) {
    if (block != &start) earlier.insert(block);
  }
  const auto is_earlier = [&](const llvm::User* user) {
    return earlier.contains(cast<Instruction>(user)->getParent()) && !is_annotation(*cast<Instruction>(user));
  };
  return llvm::any_of(later, [&](BasicBlock* block) {
    return llvm::any_of(*block, [&](Instruction& instruction) {
      return llvm::any_of(instruction.operands(), [&](Value* operand) {
        if (isa<llvm::AllocaInst>(operand)) return llvm::any_of(operand->users(), is_earlier);
        return isa<llvm::Argument>(operand) ||
               (isa<Instruction>(operand) && is_earlier(cast<Instruction>(operand)));
      });
    });
  });
}

// A function of just the guarded code, or null if that cannot stand alone.
Function* copy_initialiser(llvm::LoadInst& original) {
  llvm::ValueToValueMapTy copies;
  Function* whole = llvm::CloneFunction(original.getFunction(), copies);
  llvm::stripDebugInfo(*whole);
  auto* check = cast<llvm::LoadInst>(copies[&original]);
  BasicBlock* start = check->getParent()->splitBasicBlock(check);
  BasicBlock* after = cast<llvm::BranchInst>(start->getTerminator())->getSuccessor(1);
  BasicBlock* done = BasicBlock::Create(whole->getContext(), "done", whole);
  ir_builder(done).CreateRetVoid();
  after->replaceAllUsesWith(done);
  only_release_guard_on_throw(*whole, check->getPointerOperand());
  Function* alone = nullptr;
  if (!depends_on_earlier_code(*start)) {
    alone = Function::Create(llvm::FunctionType::get(Type::getVoidTy(whole->getContext()), false),
                             Function::InternalLinkage, "ufunc.initialise", whole->getParent());
    alone->setUWTableKind(llvm::UWTableKind::Async);
    allow_indirect_calls(*alone);
    for (const char* name : {"target-cpu", "target-features"}) {
      if (whole->hasFnAttribute(name)) alone->addFnAttr(whole->getFnAttribute(name));
    }
    BasicBlock* entry = BasicBlock::Create(whole->getContext(), "entry", whole, &whole->getEntryBlock());
    llvm::BranchInst* jump = ir_builder(entry).CreateBr(start);
    for (auto* local : all_of_kind<llvm::AllocaInst>(*whole)) {
      if (isa<Constant>(local->getArraySize())) local->moveBefore(place_of(jump));
    }
    llvm::removeUnreachableBlocks(*whole);
    if (whole->hasPersonalityFn()) alone->setPersonalityFn(whole->getPersonalityFn());
    alone->splice(alone->end(), whole);
  }
  whole->eraseFromParent();
  return alone;
}

}  // namespace

Function* add_initialiser(GlobalVariable& guard) {
  for (llvm::User* user : guard.users()) {
    auto* check = dyn_cast<llvm::LoadInst>(user);
    if (check != nullptr && !check->getFunction()->getName().starts_with("ufunc."))
      return copy_initialiser(*check);
  }
  return nullptr;
}

}  // namespace ufunc::tool
