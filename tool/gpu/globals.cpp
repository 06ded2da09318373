// See globals.hpp.
#include "globals.hpp"

#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

constexpr llvm::StringLiteral guard_prefix = "_ZGVZ";

bool is_guard_check(const llvm::LoadInst& load) {
  const auto* guard = dyn_cast<GlobalVariable>(load.getPointerOperand());
  return guard != nullptr && guard->getName().starts_with(guard_prefix) && !guard->isThreadLocal();
}

llvm::LoadInst* guard_check_of(GlobalVariable& variable) {
  StringRef name = variable.getName();
  GlobalVariable* guard = name.consume_front("_ZZ") ? variable.getParent()->getNamedGlobal((guard_prefix + name).str()) : nullptr;
  if (guard == nullptr) return nullptr;
  const auto found = llvm::find_if(guard->users(), [](llvm::User* user) { return isa<llvm::LoadInst>(user); });
  return found == guard->user_end() ? nullptr : cast<llvm::LoadInst>(*found);
}

// The function's own handlers would destroy locals that were never made.
void only_release_guard_on_throw(Function& function, Value* guard) {
  ir_builder b(BasicBlock::Create(function.getContext(), "failed", &function));
  llvm::LandingPadInst* thrown = b.CreateLandingPad(llvm::StructType::get(b.getPtrTy(), b.getInt32Ty()), 0);
  thrown->setCleanup(true);
  b.CreateCall(function.getParent()->getOrInsertFunction("__cxa_guard_abort", b.getVoidTy(), b.getPtrTy()), guard);
  b.CreateResume(thrown);
  for (auto* invoke : all_of_kind<llvm::InvokeInst>(function)) invoke->setUnwindDest(b.GetInsertBlock());
}

// Whether code from `start` on uses a value, or a local, of the code before it.
bool depends_on_earlier_code(BasicBlock& start) {
  block_set later;
  for (BasicBlock* block : llvm::depth_first(&start)) later.insert(block);
  const auto is_earlier = [&](const llvm::User* user) {
    return !later.contains(cast<Instruction>(user)->getParent()) && !is_annotation(*cast<Instruction>(user));
  };
  return llvm::any_of(later, [&](BasicBlock* block) {
    return llvm::any_of(*block, [&](Instruction& instruction) {
      return llvm::any_of(instruction.operands(), [&](Value* operand) {
        if (isa<llvm::AllocaInst>(operand)) return llvm::any_of(operand->users(), is_earlier);
        return isa<llvm::Argument>(operand) || (isa<Instruction>(operand) && is_earlier(cast<Instruction>(operand)));
      });
    });
  });
}

// Moves a copy of the guarded code into `target`, which then returns `result`.
bool copy_initialiser(llvm::LoadInst& original, Function& target, Value* result) {
  llvm::ValueToValueMapTy copies;
  Function* whole = llvm::CloneFunction(original.getFunction(), copies);
  llvm::stripDebugInfo(*whole);
  auto* check = cast<llvm::LoadInst>(copies[&original]);
  BasicBlock* start = check->getParent()->splitBasicBlock(check);
  BasicBlock* after = cast<llvm::BranchInst>(start->getTerminator())->getSuccessor(1);
  BasicBlock* done = BasicBlock::Create(target.getContext(), "done", whole);
  ir_builder(done).CreateRet(result);
  after->replaceAllUsesWith(done);
  only_release_guard_on_throw(*whole, check->getPointerOperand());
  const bool stands_alone = !depends_on_earlier_code(*start);
  if (stands_alone) {
    BasicBlock* entry = BasicBlock::Create(target.getContext(), "entry", whole, &whole->getEntryBlock());
    llvm::BranchInst* jump = ir_builder(entry).CreateBr(start);
    for (auto* local : all_of_kind<llvm::AllocaInst>(*whole)) {
      if (isa<Constant>(local->getArraySize())) local->moveBefore(jump);
    }
    llvm::removeUnreachableBlocks(*whole);
    if (whole->hasPersonalityFn()) target.setPersonalityFn(whole->getPersonalityFn());
    target.splice(target.end(), whole);
  }
  whole->eraseFromParent();
  return stands_alone;
}

}  // namespace

void drop_static_guards(Module& copy) {
  for (auto* load : all_of_kind<llvm::LoadInst>(copy)) {
    if (!is_guard_check(*load)) continue;
    BasicBlock* block = load->getParent();
    replace_and_erase(load, llvm::ConstantInt::get(load->getType(), 1));
    llvm::SimplifyInstructionsInBlock(block);
    llvm::ConstantFoldTerminator(block);
    // The guarded code stays until unreachable blocks are removed, since it may hold later guards.
  }
}

Function* add_address_function(GlobalVariable& variable) {
  Module& file = *variable.getParent();
  const std::string name = ("ufunc.address." + variable.getName()).str();
  if (Function* known = file.getFunction(name)) return known;
  Function* address = Function::Create(llvm::FunctionType::get(variable.getType(), false), Function::InternalLinkage, name, file);
  address->setUWTableKind(llvm::UWTableKind::Async);
  llvm::LoadInst* check = guard_check_of(variable);
  if (check == nullptr) {
    ir_builder(BasicBlock::Create(file.getContext(), "", address)).CreateRet(&variable);
  } else if (!copy_initialiser(*check, *address, &variable)) {
    address->eraseFromParent();
    return nullptr;
  }
  return address;
}

}  // namespace ufunc::tool
