// See strict_floats.hpp.
#include "strict_floats.hpp"

#include "system_symbols.hpp"

#include <llvm/Support/Regex.h>

namespace ufunc::tool {
namespace {

bool may_touch_float_state(const CallBase& call) {
  static const llvm::Regex state_functions(
      "^fe(get|set|clear|test|raise|hold|update|enable|disable)|"
      "^llvm\\..*(mxcsr|fpcr|fpsr|fpenv|fpmode|rounding|_register)");
  const Function* callee = call.getCalledFunction();
  if (callee == nullptr) return true;
  const StringRef name = callee->getName();
  return callee->isDeclaration() &&
         (state_functions.match(name) ||
          !(callee->isIntrinsic() || name.starts_with("_ZN5ufunc") || is_system_symbol(name)));
}

Value* plain_operation(ir_builder& b, llvm::ConstrainedFPIntrinsic& call, llvm::ArrayRef<Value*> operands) {
  if (const auto* test = dyn_cast<llvm::ConstrainedFPCmpIntrinsic>(&call))
    return b.CreateFCmp(test->getPredicate(), operands[0], operands[1]);
  const StringRef name = llvm::Intrinsic::getBaseName(call.getIntrinsicID()).rsplit('.').second;
  for (unsigned code = Instruction::BinaryOpsBegin; code < Instruction::BinaryOpsEnd; ++code) {
    if (name == Instruction::getOpcodeName(code))
      return b.CreateBinOp(static_cast<Instruction::BinaryOps>(code), operands[0], operands[1]);
  }
  for (unsigned code = Instruction::CastOpsBegin; code < Instruction::CastOpsEnd; ++code) {
    if (name == Instruction::getOpcodeName(code))
      return b.CreateCast(static_cast<Instruction::CastOps>(code), operands[0], call.getType());
  }
  return b.CreateIntrinsic(call.getType(), intrinsic_named(("llvm." + name).str()), operands);
}

}  // namespace

bool has_strict_floats(Module& module) {
  const auto is_floating = [](const Value* value) { return value->getType()->isFPOrFPVectorTy(); };
  return llvm::any_of(all_of_kind<CallBase>(module), [&](const CallBase* call) {
    return call->getFunction()->hasFnAttribute(llvm::Attribute::StrictFP) &&
           (is_floating(call) || llvm::any_of(call->args(), is_floating));
  });
}

bool may_touch_float_state(Module& module) {
  return llvm::any_of(module, [](Function& function) {
    const block_set returning = returning_blocks(function);
    return llvm::any_of(all_of_kind<CallBase>(function), [&](const CallBase* call) {
      return returning.contains(call->getParent()) && may_touch_float_state(*call);
    });
  });
}

void relax(llvm::ConstrainedFPIntrinsic& call) {
  ir_builder b(&call);
  if (isa<llvm::FPMathOperator>(call)) b.setFastMathFlags(call.getFastMathFlags());
  const auto operands = llvm::to_vector_of<Value*>(
      llvm::make_range(call.arg_begin(), call.arg_begin() + call.getNonMetadataArgCount()));
  replace_and_erase(&call, plain_operation(b, call, operands));
}

void relax_floats(Module& module) {
  for (auto* call : all_of_kind<CallBase>(module)) {
    call->removeFnAttr(llvm::Attribute::StrictFP);
    if (auto* strict = dyn_cast<llvm::ConstrainedFPIntrinsic>(call)) relax(*strict);
  }
  for (Function& function : module) {
    if (!function.isIntrinsic()) function.removeFnAttr(llvm::Attribute::StrictFP);
  }
}

}  // namespace ufunc::tool
