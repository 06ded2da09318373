// See effects.hpp.
#include "effects.hpp"

#include "../ir/allocation.hpp"
#include "../ir/math_functions.hpp"
#include "../ir/system_symbols.hpp"
#include "../stops/calls.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/DebugInfoMetadata.h>

namespace ufunc::tool::cpu {
namespace {

// +1 for a call that takes a lock, -1 for one that gives it back, and otherwise 0.
int change_of_lock(const Instruction& instruction) {
  const StringRef name = callee_name(&instruction);
  if (llvm::is_contained({"__cxa_guard_acquire", "pthread_mutex_lock", "pthread_rwlock_wrlock", "mtx_lock",
                          "pthread_spin_lock", "omp_set_lock", "__kmpc_critical"},
                         name))
    return 1;
  return llvm::is_contained({"__cxa_guard_release", "pthread_mutex_unlock", "pthread_rwlock_unlock",
                             "mtx_unlock", "pthread_spin_unlock", "omp_unset_lock", "__kmpc_end_critical"},
                            name)
             ? -1
             : 0;
}

// Visits the instructions that some path reaches with no lock held, and that is not about to abort.
void for_each_unprotected(Function& function, llvm::function_ref<void(Instruction&)> visit) {
  constexpr int most_locks = 8;
  const block_set aborting = aborting_blocks(function);
  llvm::SetVector<std::pair<BasicBlock*, int>> reached;
  reached.insert({&function.getEntryBlock(), 0});
  for (std::size_t next = 0; next < reached.size(); ++next) {
    auto [block, held] = reached[next];
    if (aborting.contains(block)) continue;
    const int held_before = held;
    for (Instruction& instruction : *block) {
      held = std::clamp(held + change_of_lock(instruction), 0, most_locks);
      if (held == 0) visit(instruction);
    }
    for (BasicBlock* after : llvm::successors(block)) {
      // A thread that finds a static initialised after all goes on without its guard.
      const auto* branch = dyn_cast<llvm::BranchInst>(block->getTerminator());
      const auto* test = branch != nullptr && branch->isConditional()
                             ? dyn_cast<llvm::ICmpInst>(branch->getCondition())
                             : nullptr;
      const bool lacks_guard = test != nullptr && callee_name(test->getOperand(0)) == "__cxa_guard_acquire" &&
                               after == branch->getSuccessor(test->isTrueWhenEqual() ? 0 : 1);
      reached.insert({after, lacks_guard ? held_before : held});
    }
  }
}

// The addresses that the instruction itself may write, if that is all that it can write.
std::optional<std::vector<Value*>> addresses_written(Instruction& instruction) {
  if (Value* address = address_written_by(instruction)) return {{address}};
  std::vector<Value*> addresses;
  auto* call = dyn_cast<CallBase>(&instruction);
  if (call == nullptr || is_annotation(*call) || is_complex_function(callee_name(call))) return addresses;
  if (call->getCalledFunction() != nullptr && !call->getCalledFunction()->isDeclaration()) return addresses;
  if (llvm::is_contained({llvm::Intrinsic::stacksave, llvm::Intrinsic::stackrestore}, call->getIntrinsicID()))
    return addresses;
  if (call->mayThrow() ||
      !call->getMemoryEffects().getWithoutLoc(llvm::IRMemLocation::ArgMem).onlyReadsMemory())
    return std::nullopt;
  for (const llvm::Use& argument : call->args()) {
    if (argument->getType()->isPointerTy() && !call->onlyReadsMemory() &&
        !call->onlyReadsMemory(argument.getOperandNo()))
      addresses.push_back(argument);
  }
  return addresses;
}

// What a function of the system's may write without a lock of its own, as sprintf does. A C++ one changes at
// most its object.
std::vector<Value*> addresses_lent(const CallBase& call) {
  const StringRef name = callee_name(&call);
  const auto has_prefix = [&](StringRef prefix) { return name.starts_with(prefix); };
  std::vector<Value*> addresses;
  if (!is_system_symbol(name) ||
      llvm::any_of(std::array{"pthread_", "mtx_", "cnd_", "sem_", "call_once", "__cxa_", "__kmpc", "__atomic",
                              "ufunc", "_ZNK", "_ZN5ufunc", "_ZNSt18condition_variable"},
                   has_prefix))
    return addresses;
  const unsigned count = name.contains("scanf") ? call.arg_size() : call.getFunctionType()->getNumParams();
  for (unsigned index = 0; index < (has_prefix("_Z") ? std::min(count, 1U) : count); ++index) {
    if (call.getArgOperand(index)->getType()->isPointerTy() && !call.onlyReadsMemory(index))
      addresses.push_back(call.getArgOperand(index));
  }
  return addresses;
}

bool is_writable_global(const GlobalVariable& variable) {
  return !variable.isConstant() && !variable.isThreadLocal() && !is_guard(variable) &&
         !is_system_symbol(variable.getName());
}

}  // namespace

bool has_writable_globals(const Module& module) { return llvm::any_of(module.globals(), is_writable_global); }

block_set aborting_blocks(Function& function) {
  const auto may_go_on = [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call == nullptr) return isa<llvm::ReturnInst>(instruction);
    return call->doesNotReturn() &&
           !llvm::is_contained({"abort", "exit", "_Exit", "_exit", "quick_exit", "llvm.trap", "__assert_fail",
                                "_ZSt9terminatev", "__clang_call_terminate"},
                               callee_name(call));
  };
  llvm::df_iterator_default_set<BasicBlock*> going_on;
  for (BasicBlock& block : function) {
    if (llvm::none_of(block, may_go_on)) continue;
    for (BasicBlock* before : llvm::inverse_depth_first_ext(&block, going_on)) static_cast<void>(before);
  }
  block_set aborting;
  for (BasicBlock& block : function) {
    if (!going_on.contains(&block)) aborting.insert(&block);
  }
  return aborting;
}

effects::effects(const site_facts& facts, llvm::ArrayRef<Function*> entries)
    : facts_(facts), flow_((spell_out_constants(*entries.front()->getParent()), facts), entries, 0) {}

bool effects::has_effect(Instruction& instruction) {
  if (const auto* call = dyn_cast<CallBase>(&instruction);
      call != nullptr && (gives_fresh_memory(*call) || is_release(*call)))
    return callee_name(call).contains("align_val_t");
  const std::optional<std::vector<Value*>> addresses = addresses_written(instruction);
  return !addresses || llvm::any_of(*addresses, [&](Value* address) {
    return llvm::any_of(flow_.targets_of(address), [&](const target& place) {
      return flow_.regions()[place.region].what != region::kind::local;
    });
  });
}

bool effects::is_in_imported_code(const Instruction& instruction) const {
  for (const llvm::DILocation* frame = instruction.getDebugLoc(); frame != nullptr;
       frame = frame->getInlinedAt()) {
    if (!facts_.is_library(frame->getFilename())) return facts_.is_imported(frame->getFilename());
  }
  return false;
}

void effects::note_write(Instruction& instruction, Value* address, shared_writes& written) {
  const auto note_root = [&](const Value* root) {
    const auto* variable = llvm::dyn_cast_or_null<GlobalVariable>(root);
    if (variable != nullptr && is_writable_global(*variable) &&
        !facts_.lets_positions_write(variable->getName()))
      written.globals.insert(variable);
  };
  // The flow knows nothing of a function that only the system calls.
  note_root(llvm::getUnderlyingObject(address));
  if (!llvm::is_contained(flow_.functions(), instruction.getFunction())) return;
  for (const target& place : flow_.targets_of(address)) {
    const int root = flow_.regions().root_of(place.region);
    note_root(flow_.regions()[root].symbol);
    written.has_captures |=
        root == region_table::state && !facts_.is_loop() && is_in_imported_code(instruction);
  }
}

shared_writes effects::writes_of(Function& entry) {
  shared_writes written;
  llvm::SetVector<Function*> functions;
  functions.insert(&entry);
  const auto follow = [&](Value* value) {
    if (auto* callee = llvm::dyn_cast_or_null<Function>(value); callee != nullptr && !callee->isDeclaration())
      functions.insert(callee);
  };
  const auto visit = [&](Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    if (call != nullptr) follow(call->getCalledFunction());
    if (instruction.isAtomic()) return;
    const std::optional<std::vector<Value*>> known = addresses_written(instruction);
    for (Value* address : known ? *known : addresses_lent(*call)) {
      follow(address);
      note_write(instruction, address, written);
    }
  };
  for (std::size_t next = 0; next < functions.size(); ++next) for_each_unprotected(*functions[next], visit);
  return written;
}

}  // namespace ufunc::tool::cpu
