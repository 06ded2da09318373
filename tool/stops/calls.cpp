// See calls.hpp.
#include "calls.hpp"

#include "../ir/passes.hpp"
#include "stops.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/ReplaceConstant.h>

namespace ufunc::tool {
namespace {

void copy_by_value_arguments(CallBase& call) {
  const llvm::DataLayout& layout = call.getModule()->getDataLayout();
  for (unsigned index = 0; index < call.arg_size(); ++index) {
    if (!call.isByValArgument(index)) continue;
    Type* type = call.getParamByValType(index);
    const llvm::Align alignment = call.getParamAlign(index).valueOrOne();
    llvm::AllocaInst* copy = make_local(*call.getFunction(), type, alignment.value());
    ir_builder(&call).CreateMemCpy(copy, alignment, call.getArgOperand(index), llvm::Align(1),
                                   layout.getTypeAllocSize(type));
    call.setArgOperand(index, copy);
  }
}

bool reaches(const Function& from, const std::function<bool(const CallBase&)>& is_goal,
             llvm::SmallPtrSetImpl<const Function*>& seen) {
  if (!seen.insert(&from).second) return false;
  return llvm::any_of(llvm::instructions(from), [&](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && (is_goal(*call) || reaches(*call->getCalledFunction(), is_goal, seen));
  });
}

bool reaches(const Function& from, const std::function<bool(const CallBase&)>& is_goal) {
  llvm::SmallPtrSet<const Function*, 16> seen;
  return reaches(from, is_goal, seen);
}

}  // namespace

void spell_out_operands(Module& module) {
  for (auto* call : all_of_kind<CallBase>(module)) copy_by_value_arguments(*call);
  spell_out_constants(module);
}

void spell_out_constants(Module& module) {
  std::vector<Constant*> symbols;
  for (llvm::GlobalValue& symbol : module.global_values()) symbols.push_back(&symbol);
  llvm::convertUsersOfConstantsToInstructions(symbols);
}

bool add_preheaders(llvm::ArrayRef<Function*> functions) {
  bool has_changed = false;
  for (Function* function : functions) {
    const std::size_t blocks = function->size();
    if (blocks > 1) run_passes(*function, "loop-simplify");
    has_changed |= function->size() != blocks;
  }
  return has_changed;
}

std::vector<Function*> functions_called(llvm::ArrayRef<Function*> entries) {
  llvm::SetVector<Function*> functions(entries.begin(), entries.end());
  for (std::size_t next = 0; next < functions.size(); ++next) {
    for (auto* call : all_of_kind<CallBase>(*functions[next])) {
      if (!call->getCalledFunction()->isDeclaration()) functions.insert(call->getCalledFunction());
    }
  }
  return {functions.begin(), functions.end()};
}

call_facts study_calls(llvm::ArrayRef<Function*> functions) {
  call_facts facts;
  for (const Function* function : functions) {
    if (reaches(*function, [&](const CallBase& call) { return call.getCalledFunction() == function; }))
      facts.recursive.insert(function);
  }
  const auto stops = [&](const CallBase& call) {
    return callee_name(&call) == stop_marker || facts.recursive.contains(call.getCalledFunction());
  };
  for (const Function* function : functions) {
    if (reaches(*function, stops)) facts.can_stop.insert(function);
  }
  return facts;
}

}  // namespace ufunc::tool
