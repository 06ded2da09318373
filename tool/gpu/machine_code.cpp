// See machine_code.hpp.
#include "machine_code.hpp"

#include "../ir/host_target.hpp"
#include "neon_code.hpp"
#include "x86_code.hpp"

#include <llvm/IR/InlineAsm.h>

namespace ufunc::tool {
namespace {

// Barriers and comments have no instruction, and AArch64's prefetch has no effect that a program can see.
bool does_nothing(StringRef assembly) {
  const bool is_one_statement = !assembly.contains('\n');
  return assembly.empty() || (assembly.starts_with("#") && is_one_statement) ||
         (assembly.starts_with("prfm ") && is_one_statement && !assembly.contains(';'));
}

void replace_assembly(ir_builder& b, CallBase& call, StringRef text) {
  if (does_nothing(text) && call.getType()->isVoidTy()) {
    call.eraseFromParent();
  } else if (does_nothing(text) && !call.arg_empty() &&
             call.getArgOperand(call.arg_size() - 1)->getType() == call.getType()) {
    replace_and_erase(&call, call.getArgOperand(call.arg_size() - 1));
  } else if (host().architecture == llvm::Triple::x86_64) {
    if (Value* plain = plain_x86_assembly(b, call, text)) replace_and_erase(&call, plain);
  }
}

}  // namespace

void replace_machine_code(Module& module) {
  for (auto* call : all_of_kind<llvm::CallInst>(module)) {
    ir_builder b(call);
    const StringRef name = callee_name(call);
    Value* plain = nullptr;
    if (const auto* assembly = dyn_cast<llvm::InlineAsm>(call->getCalledOperand())) {
      replace_assembly(b, *call, StringRef(assembly->getAsmString()).trim());
    } else if (name == "llvm.prefetch" || name == "llvm.aarch64.prefetch") {
      call->eraseFromParent();
    } else if (name.starts_with("llvm.x86.")) {
      plain = plain_x86_intrinsic(b, *call);
    } else if (name.starts_with(neon_prefix)) {
      plain = plain_neon_intrinsic(b, *call);
    }
    if (plain != nullptr) replace_and_erase(call, plain);
  }
}

}  // namespace ufunc::tool
