// See cut_failures.hpp.
#include "cut_failures.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

using detail::stop_kind;

struct ending {
  stop_kind kind;
  std::string text;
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

// Nothing for a function of the user's that may end in several ways.
std::optional<ending> ending_of(CallBase& call) {
  const StringRef name = callee_name(&call);
  if (name == stop_marker) return ending{kind_of_stop(call), text_of_stop(call).str()};
  if (name == "__assert_fail" || name.contains("__glibcxx_assert_fail")) {
    StringRef text;
    llvm::getConstantStringInfo(call.getArgOperand(name == "__assert_fail" ? 0 : call.arg_size() - 1), text);
    return ending{stop_kind::assertion, text.str()};
  }
  if (llvm::is_contained({"abort", "exit", "_Exit", "_exit", "quick_exit", "llvm.trap", "_ZSt9terminatev"},
                         name)) {
    return ending{stop_kind::assertion, {}};
  }
  Function* callee = call.getCalledFunction();
  if (callee == nullptr || callee->isDeclaration()) return ending{stop_kind::thrown, {}};
  auto* first = dyn_cast<CallBase>(&callee->getEntryBlock().front());
  return first != nullptr && callee_name(first) == stop_marker ? ending_of(*first) : std::nullopt;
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
        (ending_of(*first)->kind != stop_kind::thrown || ending_of(*call)->kind != stop_kind::thrown)) {
      return nullptr;
    }
    if (first == nullptr) first = call;
  }
  return first;
}

void replace_with_marker(BasicBlock& block, const ending& end, const llvm::DebugLoc& line) {
  ir_builder b(&block, block.getFirstInsertionPt());
  b.SetCurrentDebugLocation(line);
  stop_here(b, end.kind, end.text);
}

// Returns whether anything changed.
bool cut_function(Function& function) {
  const block_set returning = returning_blocks(function);
  for (BasicBlock* block : llvm::depth_first(&function.getEntryBlock())) {
    if (returning.contains(block) || callee_name(&*block->getFirstInsertionPt()) == stop_marker) continue;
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

}  // namespace ufunc::tool
