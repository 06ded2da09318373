// See host_state.hpp.
#include "host_state.hpp"

#include "../ir/header_functions.hpp"
#include "../pointers/pointer_flow.hpp"
#include "../stops/stops.hpp"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

ir_builder& start_again(ir_builder& b, Function& function) {
  function.deleteBody();
  function.setLinkage(Function::InternalLinkage);
  b.SetInsertPoint(BasicBlock::Create(function.getContext(), "", &function));
  return b;
}

void stop_counting_owners(Function& function) {
  const std::string name = untagged(function.getName());
  ir_builder b(function.getContext());
  if (name.ends_with("__shared_weak_count4lockEv")) {
    // libc++ counts from -1, and returns null if there is no owner.
    start_again(b, function);
    Value* count = b.CreateLoad(b.getInt64Ty(), byte_offset(b, function.getArg(0), sizeof(void*)));
    b.CreateRet(b.CreateSelect(b.CreateIsNotNeg(count), function.getArg(0),
                               llvm::ConstantPointerNull::get(b.getPtrTy())));
  } else if (name.ends_with("_M_add_ref_lock_nothrowEv")) {
    // The count of owners follows the pointer to the virtual table.
    start_again(b, function);
    b.CreateRet(
        b.CreateIsNotNull(b.CreateLoad(b.getInt32Ty(), byte_offset(b, function.getArg(0), sizeof(void*)))));
  } else if (name.ends_with("_add_ref_copyEv") || name.ends_with("_weak_add_refEv") ||
             name.ends_with("_releaseEv") || name.ends_with("__add_sharedEv") ||
             name.ends_with("__add_weakEv") || name.ends_with("__release_weakEv") ||
             name.ends_with("weak_count16__release_sharedEv")) {
    start_again(b, function).CreateRetVoid();
  }
}

// Under _GLIBCXX_DEBUG these guard the lists of iterators, which debug_mode.ipp does without.
void drop_iterator_locks(Module& module) {
  for (Function& function : module) {
    if (!function.getName().contains("11__gnu_debug")) continue;
    for (auto* call : all_of_kind<CallBase>(function)) {
      if (callee_name(call).starts_with("_ZN9__gnu_cxx13__scoped_lock")) call->eraseFromParent();
    }
  }
}

}  // namespace

void stop_at_uninitialised_statics(Module& module) {
  for (GlobalVariable& guard : module.globals()) {
    if (!is_guard(guard) || guard.isThreadLocal()) continue;
    std::vector<llvm::LoadInst*> checks;
    for (llvm::User* user : guard.users()) {
      if (auto* check = dyn_cast<llvm::LoadInst>(user)) checks.push_back(check);
    }
    for (llvm::LoadInst* check : checks) {
      check->setAtomic(llvm::AtomicOrdering::NotAtomic);
      check->setAlignment(llvm::Align(1));
      // Clang branches first to the initialiser. That stays until unreachable blocks are removed, since it
      // may hold later guards.
      auto* branch = cast<llvm::BranchInst>(check->getParent()->getTerminator());
      ir_builder b(branch);
      stop_unless(b, b.CreateIsNotNull(check), detail::stop_kind::uninitialised, guard.getName());
      branch->setCondition(b.getFalse());
      llvm::ConstantFoldTerminator(branch->getParent());
    }
  }
}

void replace_one_time_calls(Module& module) {
  constexpr unsigned done_in_glibc = 2;
  for (Function& function : module) {
    if (function.getName() != "pthread_once" && !function.getName().starts_with("_ZSt9call_once")) continue;
    ir_builder b(module.getContext());
    start_again(b, function);
    b.SetInsertPoint(function.getReturnType()->isVoidTy() ? b.CreateRetVoid() : b.CreateRet(b.getInt32(0)));
    stop_unless(b,
                b.CreateICmpEQ(b.CreateLoad(b.getInt32Ty(), function.getArg(0)), b.getInt32(done_in_glibc)),
                detail::stop_kind::needs_cpu, "it was the first to reach an initialisation that runs once");
  }
}

void hide_variable_arguments(Module& module) {
  for (auto* call : all_of_kind<llvm::IntrinsicInst>(module)) {
    if (!isa<llvm::VAStartInst, llvm::VAEndInst>(call)) continue;
    ir_builder b(call);
    if (isa<llvm::VAStartInst>(call))
      b.CreateCall(module.getOrInsertFunction(variable_arguments_marker, b.getVoidTy(), b.getPtrTy()),
                   call->getArgOperand(0));
    call->eraseFromParent();
  }
}

void replace_bookkeeping(Module& module, bool counts_owners) {
  for (Function& function : module) {
    if (!counts_owners && is_owner_count(function)) stop_counting_owners(function);
  }
  drop_iterator_locks(module);
  const auto is_data_of = [](const Function& function) {
    return in_headers::data_of.matches(function.getName());
  };
  if (const auto data_of = llvm::find_if(module, is_data_of); data_of != module.end()) {
    ir_builder b(module.getContext());
    Function* marker = declare_marker(module, array_data_marker, b.getPtrTy(), {b.getPtrTy(), b.getInt64Ty()},
                                      llvm::MemoryEffects::argMemOnly(llvm::ModRefInfo::Ref));
    marker->setWillReturn();
    start_again(b, *data_of);
    b.CreateRet(b.CreateCall(marker, {data_of->getArg(0), data_of->getArg(1)}));
  }
}

}  // namespace ufunc::tool
