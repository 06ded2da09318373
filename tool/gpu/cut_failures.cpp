// See cut_failures.hpp.
#include "cut_failures.hpp"

#include "../ir/passes.hpp"

#include <llvm/ADT/PostOrderIterator.h>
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

// Of a call whose exceptions may be caught, and of the function that holds one.
constexpr const char* caught_attribute = "ufunc-caught";

void lower_invokes(Function& function) {
  const block_set returning = returning_blocks(function);
  for (auto* invoke : all_of_kind<llvm::InvokeInst>(function)) {
    const bool is_caught = returning.contains(invoke->getUnwindDest());
    llvm::CallInst* call = llvm::changeToCall(invoke);
    if (!is_caught) continue;
    call->addFnAttr(llvm::Attribute::get(call->getContext(), caught_attribute));
    function.addFnAttr(caught_attribute);
  }
  llvm::removeUnreachableBlocks(function);
  function.setPersonalityFn(nullptr);
}

// The call that ends a block, if it never returns. Without one, `unreachable` is the user's own promise.
CallBase* final_call(BasicBlock& block) {
  auto* call = llvm::dyn_cast_or_null<CallBase>(block.getTerminator()->getPrevNode());
  return isa<llvm::UnreachableInst>(block.getTerminator()) && call != nullptr && call->doesNotReturn()
             ? call
             : nullptr;
}

// Nothing for a function of the user's that may end in several ways.
std::optional<ending> ending_of(CallBase& call) {
  const StringRef name = callee_name(&call);
  if (name == stop_marker) {
    // Such a stop needs the address that the code before it finds.
    if (call.getPrevNode() != nullptr && callee_name(call.getPrevNode()) == address_marker)
      return std::nullopt;
    return ending{kind_of_stop(call), text_of_stop(call).str()};
  }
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

// How all the ways on from a block end.
struct fate {
  CallBase* call = nullptr;  // that stands for them all, if they have any
  stop_kind kind = stop_kind::thrown;
  bool is_mixed = false;

  // Any two throws are alike, since the CPU repeats them. It would throw too, if it had to finish the
  // element.
  bool join(const fate& other) {
    const auto is_repeated = [](stop_kind next) {
      return next == stop_kind::thrown || next == stop_kind::needs_cpu;
    };
    if (is_mixed || (!other.is_mixed && (other.call == nullptr || other.call == call))) return false;
    if (other.is_mixed || (call != nullptr && !(is_repeated(kind) && is_repeated(other.kind))))
      return is_mixed = true;
    if (call != nullptr && kind >= other.kind) return false;
    *this = other;
    return true;
  }
};

llvm::DenseMap<BasicBlock*, fate> fates_in(Function& function, const block_set& returning) {
  llvm::DenseMap<BasicBlock*, fate> fates;
  std::vector<BasicBlock*> doomed;
  for (BasicBlock* block : llvm::post_order(&function)) {
    if (returning.contains(block)) continue;
    doomed.push_back(block);
    CallBase* call = final_call(*block);
    const std::optional<ending> end = call != nullptr ? ending_of(*call) : std::nullopt;
    fates[block] = {call, end ? end->kind : stop_kind::thrown, call != nullptr && !end};
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (BasicBlock* block : doomed) {
      for (BasicBlock* next : llvm::successors(block)) has_changed |= fates[block].join(fates.lookup(next));
    }
  }
  return fates;
}

// A program that says why it ends, or tidies up first, must be left to do so.
ending ending_from(BasicBlock& start, CallBase& last) {
  const ending end = *ending_of(last);
  if (end.kind != stop_kind::assertion || !end.text.empty()) return end;
  const auto does_more = [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && !call->doesNotReturn() && !isa<llvm::IntrinsicInst>(call);
  };
  for (BasicBlock* block : llvm::depth_first(&start)) {
    if (llvm::any_of(*block, does_more))
      return {stop_kind::needs_cpu, "it reports an error and ends the program"};
  }
  return end;
}

// Returns whether it has just been found never to return.
bool cut_function(Function& function) {
  struct cut {
    BasicBlock* block;
    ending end;
    llvm::DebugLoc line;
  };
  const block_set returning = returning_blocks(function);
  const llvm::DenseMap<BasicBlock*, fate> fates = fates_in(function, returning);
  std::vector<cut> cuts;
  for (auto next = llvm::df_begin(&function); next != llvm::df_end(&function);) {
    const fate known = fates.lookup(*next);
    if (known.call == nullptr || known.is_mixed) {
      ++next;
      continue;
    }
    if (callee_name(&*next->getFirstInsertionPt()) != stop_marker)
      cuts.push_back({*next, ending_from(**next, *known.call), known.call->getDebugLoc()});
    next.skipChildren();
  }
  for (const cut& next : cuts) {
    ir_builder b(next.block, next.block->getFirstInsertionPt());
    b.SetCurrentDebugLocation(next.line);
    stop_here(b, next.end.kind, next.end.text);
  }
  if (!cuts.empty()) llvm::removeUnreachableBlocks(function);
  if (!returning.empty() || (function.doesNotReturn() && cuts.empty())) return false;
  function.setDoesNotReturn();
  return true;
}

// The caught call itself may have made way for a stop.
CallBase* find_caught_call(Module& module, const source_map& sources) {
  CallBase* found = nullptr;
  for (Function& function : module) {
    if (!function.hasFnAttribute(caught_attribute)) continue;
    for (auto* call : all_of_kind<CallBase>(function)) {
      if (!call->getAttributes().hasFnAttr(caught_attribute) && callee_name(call) != stop_marker) continue;
      if (sources.is_in_users_code(*call)) return call;
      found = call;
    }
  }
  return found;
}

}  // namespace

void stop_early(Module& module) {
  llvm::SetVector<Function*> waiting;
  for (Function& function : module) {
    if (!function.isDeclaration()) waiting.insert(&function);
  }
  // A function that always fails makes its callers' blocks fail too.
  while (!waiting.empty()) {
    Function* function = waiting.pop_back_val();
    llvm::removeUnreachableBlocks(*function);  // which ends blocks after calls that do not return
    if (!cut_function(*function)) continue;
    for (llvm::User* user : function->users()) {
      if (auto* call = dyn_cast<CallBase>(user)) waiting.insert(call->getFunction());
    }
  }
}

CallBase* cut_failures(Module& module, const source_map& sources) {
  for (Function& function : module) {
    if (!function.isDeclaration()) lower_invokes(function);
  }
  stop_early(module);
  run_passes(module, "globaldce");
  return find_caught_call(module, sources);
}

bool leave_throws_to_cpu(Module& module) {
  bool has_any = false;
  for (auto* call : all_of_kind<CallBase>(module)) {
    if (callee_name(call) != stop_marker || kind_of_stop(*call) != stop_kind::thrown) continue;
    ir_builder b(call);
    call->setArgOperand(0, b.getInt32(static_cast<unsigned>(stop_kind::needs_cpu)));
    call->setArgOperand(1,
                        b.CreateGlobalString("it threw an exception, which only the CPU can catch", "stop"));
    has_any = true;
  }
  return has_any;
}

}  // namespace ufunc::tool
