// See failures.hpp.
#include "failures.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

using detail::failure_kind;

struct ending {
  failure_kind kind;
  Value* text;
};

void lower_invokes(Function& function, const source_map& sources) {
  const block_set returning = returning_blocks(function);
  for (auto* invoke : all_of_kind<llvm::InvokeInst>(function)) {
    // A library's own handlers are passed over: a throw under one ends as a kernel_error, never as a result.
    if (returning.contains(invoke->getUnwindDest()) && sources.is_in_users_code(*invoke)) {
      ir_builder b(invoke);
      b.CreateCall(declare_marker(*function.getParent(), try_marker, b.getVoidTy(), {},
                                  llvm::MemoryEffects::inaccessibleMemOnly()));
    }
    llvm::changeToCall(invoke);
  }
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

// The call that ends a block, if it never returns. Without one, `unreachable` is the user's own promise.
CallBase* final_call(BasicBlock& block) {
  auto* call = llvm::dyn_cast_or_null<CallBase>(block.getTerminator()->getPrevNonDebugInstruction());
  return isa<llvm::UnreachableInst>(block.getTerminator()) && call != nullptr && call->doesNotReturn()
             ? call
             : nullptr;
}

// Null text for a function of the user's that may end in several ways.
std::optional<ending> ending_of(CallBase& call) {
  const StringRef name = callee_name(&call);
  Value* const nothing = llvm::ConstantPointerNull::get(llvm::PointerType::getUnqual(call.getContext()));
  if (name == failure_marker) {
    return ending{static_cast<failure_kind>(cast<llvm::ConstantInt>(call.getArgOperand(0))->getZExtValue()),
                  call.getArgOperand(1)};
  }
  if (name == "__assert_fail" || name.contains("__glibcxx_assert_fail")) {
    Value* text = call.getArgOperand(name == "__assert_fail" ? 0 : call.arg_size() - 1);
    return ending{failure_kind::assertion, isa<Constant>(text) ? text : nothing};
  }
  if (llvm::is_contained({"abort", "exit", "_Exit", "_exit", "quick_exit", "llvm.trap", "_ZSt9terminatev"},
                         name)) {
    return ending{failure_kind::assertion, nothing};
  }
  Function* callee = call.getCalledFunction();
  if (callee == nullptr || callee->isDeclaration()) return ending{failure_kind::thrown, nothing};
  auto* first = dyn_cast<CallBase>(&callee->getEntryBlock().front());
  return first != nullptr && callee_name(first) == failure_marker ? ending_of(*first) : std::nullopt;
}

// The call that stands for all the ways on from the block, if one can: any two throws are alike, since the
// CPU repeats them.
CallBase* common_ending(BasicBlock& start) {
  CallBase* first = nullptr;
  for (BasicBlock* block : llvm::depth_first(&start)) {
    CallBase* call = final_call(*block);
    if (call == nullptr) continue;
    if (!ending_of(*call)) return nullptr;
    if (first != nullptr &&
        (ending_of(*first)->kind != failure_kind::thrown || ending_of(*call)->kind != failure_kind::thrown)) {
      return nullptr;
    }
    if (first == nullptr) first = call;
  }
  return first;
}

void replace_with_marker(BasicBlock& block, const ending& end, const llvm::DebugLoc& line) {
  ir_builder b(&block, block.getFirstInsertionPt());
  b.SetCurrentDebugLocation(line);
  Function* marker =
      declare_marker(*block.getModule(), failure_marker, b.getVoidTy(), {b.getInt32Ty(), b.getPtrTy()},
                     llvm::MemoryEffects::inaccessibleMemOnly());
  marker->setDoesNotReturn();
  llvm::CallInst* call = b.CreateCall(marker, {b.getInt32(static_cast<unsigned>(end.kind)), end.text});
  call->setCannotMerge();
  llvm::changeToUnreachable(call->getNextNode());
}

// Returns whether anything changed.
bool cut_function(Function& function) {
  const block_set returning = returning_blocks(function);
  for (BasicBlock* block : llvm::depth_first(&function.getEntryBlock())) {
    if (returning.contains(block) || callee_name(&*block->getFirstInsertionPt()) == failure_marker) continue;
    CallBase* call = common_ending(*block);
    if (call == nullptr) continue;
    replace_with_marker(*block, *ending_of(*call), llvm::DebugLoc(call->getDebugLoc()));
    llvm::removeUnreachableBlocks(function);
    return true;
  }
  if (!returning.empty() || function.doesNotReturn()) return false;
  function.setDoesNotReturn();
  return true;
}

}  // namespace

void cut_failures(Module& module, const source_map& sources) {
  llvm::SetVector<Function*> waiting;
  for (Function& function : module) {
    if (!function.isDeclaration()) waiting.insert(&function);
  }
  for (Function* function : waiting) lower_invokes(*function, sources);
  // A function that always fails makes its callers' blocks fail too.
  while (!waiting.empty()) {
    Function* function = waiting.pop_back_val();
    llvm::removeUnreachableBlocks(*function);  // which ends blocks after calls that do not return
    bool changed = false;
    while (cut_function(*function)) changed = true;
    if (!changed || !function->doesNotReturn()) continue;
    for (llvm::User* user : function->users()) {
      if (auto* call = dyn_cast<CallBase>(user)) waiting.insert(call->getFunction());
    }
  }
}

std::vector<lowered_failure> number_failures(llvm::ArrayRef<Function*> functions, const source_map& sources) {
  std::vector<lowered_failure> failures;
  for (Function* function : functions) {
    for (auto* call : all_of_kind<CallBase>(*function)) {
      if (callee_name(call) != failure_marker) continue;
      const ending end = *ending_of(*call);
      StringRef text;
      llvm::getConstantStringInfo(end.text, text);
      const lowered_failure failure{end.kind, sources.users_location(*call), text.str()};
      const auto known = llvm::find_if(failures, [&](const lowered_failure& other) {
        return other.kind == failure.kind && other.text == failure.text &&
               other.location.line == failure.location.line && other.location.file == failure.location.file;
      });
      const auto index = static_cast<std::uint64_t>(known - failures.begin());
      if (known == failures.end()) failures.push_back(failure);
      call->setArgOperand(0, llvm::ConstantInt::get(call->getArgOperand(0)->getType(), index));
      call->setArgOperand(1, Constant::getNullValue(end.text->getType()));
    }
  }
  return failures;
}

}  // namespace ufunc::tool
