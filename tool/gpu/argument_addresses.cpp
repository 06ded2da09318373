// See argument_addresses.hpp.
#include "argument_addresses.hpp"

#include "../ir/header_functions.hpp"
#include "../ir/passes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Demangle/Demangle.h>

namespace ufunc::tool {
namespace {

using value_set = llvm::SmallSetVector<Value*, 16>;

// A call that returns the reference that it is given.
bool hands_argument_on(const CallBase& call) {
  return in_headers::argument_steps.matches(callee_name(&call)) && call.hasRetAttr(llvm::Attribute::NonNull);
}

// The values that are the very address of an argument, in the functions that it is handed down to.
value_set copies_of_arguments(Module& module) {
  value_set found;
  for (Function& function : module) {
    if (!in_headers::pass_to.matches(function.getName())) continue;
    for (Instruction& instruction : llvm::instructions(function)) {
      if (isa<llvm::AllocaInst>(instruction) || in_headers::updated_leaf.matches(callee_name(&instruction)))
        found.insert(&instruction);
    }
  }
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const llvm::Use& use : found[next]->uses()) {
      auto* call = dyn_cast<CallBase>(use.getUser());
      Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
      if (isa<llvm::PtrToIntInst>(use.getUser()) || (call != nullptr && hands_argument_on(*call)))
        found.insert(use.getUser());
      if (callee == nullptr || callee->isDeclaration() || use.getOperandNo() >= callee->arg_size()) continue;
      if (!callee->getArg(use.getOperandNo())->hasStructRetAttr())
        found.insert(callee->getArg(use.getOperandNo()));
    }
  }
  return found;
}

// An operator tests for its own object only to save work. A function that returns a reference gives a value.
bool observes(const Instruction& user, const value_set& arguments) {
  const Function& function = *user.getFunction();
  if (isa<llvm::ReturnInst>(user))
    return user.getOperand(0)->getType()->isPointerTy() &&
           !function.hasRetAttribute(llvm::Attribute::NonNull);
  if (!isa<llvm::ICmpInst>(user) && user.getOpcode() != Instruction::Sub) return false;
  const std::string name = llvm::demangle(function.getName());
  if (StringRef(name).contains("operator=") || StringRef(name).contains("operator!=")) return false;
  return llvm::any_of(user.operands(), [&](Value* side) {
    Value* pointer = isa<llvm::PtrToIntInst>(side) ? cast<Instruction>(side)->getOperand(0) : side;
    return pointer->getType()->isPointerTy() && !isa<llvm::ConstantPointerNull>(pointer) &&
           !arguments.contains(pointer->stripInBoundsOffsets());
  });
}

}  // namespace

std::optional<refusal> find_observed_argument(Module& module, const source_map& sources) {
  run_passes(module, "function(mem2reg)");
  const value_set arguments = copies_of_arguments(module);
  for (Value* address : arguments) {
    for (llvm::User* user : address->users()) {
      const auto& instruction = *cast<Instruction>(user);
      if (!sources.is_in_users_code(instruction) || !observes(instruction, arguments)) continue;
      return refusal{&instruction, "this is the address of a copy of the element, and not of the array's own",
                     "pass ufunc::iota(n), and take the element from a captured array by that index"};
    }
  }
  return std::nullopt;
}

}  // namespace ufunc::tool
