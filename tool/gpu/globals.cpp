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
  GlobalVariable* guard =
      name.consume_front("_ZZ") ? variable.getParent()->getNamedGlobal((guard_prefix + name).str()) : nullptr;
  if (guard == nullptr) return nullptr;
  const auto found = llvm::find_if(guard->users(), [](llvm::User* user) {
    return isa<llvm::LoadInst>(user) &&
           !cast<Instruction>(user)->getFunction()->getName().starts_with("ufunc.");
  });
  return found == guard->user_end() ? nullptr : cast<llvm::LoadInst>(*found);
}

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

Function* add_function(Module& file, Type* result, const char* name) {
  Function* added =
      Function::Create(llvm::FunctionType::get(result, false), Function::InternalLinkage, name, file);
  added->setUWTableKind(llvm::UWTableKind::Async);
  return added;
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
    alone = add_function(*whole->getParent(), Type::getVoidTy(whole->getContext()), "ufunc.initialise");
    BasicBlock* entry = BasicBlock::Create(whole->getContext(), "entry", whole, &whole->getEntryBlock());
    llvm::BranchInst* jump = ir_builder(entry).CreateBr(start);
    for (auto* local : all_of_kind<llvm::AllocaInst>(*whole)) {
      if (isa<Constant>(local->getArraySize())) local->moveBefore(jump);
    }
    llvm::removeUnreachableBlocks(*whole);
    if (whole->hasPersonalityFn()) alone->setPersonalityFn(whole->getPersonalityFn());
    alone->splice(alone->end(), whole);
  }
  whole->eraseFromParent();
  return alone;
}

}  // namespace

guard_names drop_static_guards(Module& copy) {
  guard_names dropped;
  for (auto* load : all_of_kind<llvm::LoadInst>(copy)) {
    if (!is_guard_check(*load)) continue;
    dropped.insert(load->getPointerOperand()->getName().str());
    BasicBlock* block = load->getParent();
    replace_and_erase(load, llvm::ConstantInt::get(load->getType(), 1));
    llvm::SimplifyInstructionsInBlock(block);
    llvm::ConstantFoldTerminator(block);
    // The guarded code stays until unreachable blocks are removed, since it may hold later guards.
  }
  return dropped;
}

Function* add_address_function(GlobalVariable& variable, const guard_names& dropped) {
  ir_builder b(variable.getContext());
  std::vector<Function*> initialisers;
  llvm::LoadInst* check = guard_check_of(variable);
  if (check != nullptr && dropped.contains(check->getPointerOperand()->getName().str())) {
    // Its value may come from the statics before it.
    const llvm::DominatorTree dominators(*check->getFunction());
    for (auto* earlier : all_of_kind<llvm::LoadInst>(*check->getFunction())) {
      if (!is_guard_check(*earlier) || (earlier != check && !dominators.dominates(earlier, check))) continue;
      if (initialisers.emplace_back(copy_initialiser(*earlier)) == nullptr) return nullptr;
    }
  }
  Function* address = add_function(*variable.getParent(), b.getPtrTy(), "ufunc.address");
  b.SetInsertPoint(BasicBlock::Create(variable.getContext(), "", address));
  for (Function* initialiser : initialisers) b.CreateCall(initialiser);
  b.CreateRet(&variable);
  return address;
}

}  // namespace ufunc::tool
