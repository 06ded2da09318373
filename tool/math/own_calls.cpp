// See own_calls.hpp.
#include "own_calls.hpp"

#include "../ir/copy_symbols.hpp"
#include "../ir/host_target.hpp"
#include "../ir/math_functions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Transforms/Utils/Local.h>

#include <climits>

namespace ufunc::tool {
namespace {

Value* call_own(ir_builder& b, StringRef name, Type* result, llvm::ArrayRef<Value*> arguments) {
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  const std::string symbol = (own_math_prefix + name + (types[0]->isFloatTy() ? "f" : "")).str();
  return b.CreateCall(
      declare_marker(*b.GetInsertBlock()->getModule(), symbol, result, types, llvm::MemoryEffects::none()),
      arguments);
}

// Empty if the library has nothing in its place.
StringRef replaceable_name(const Instruction& next) {
  const auto* call = dyn_cast<CallBase>(&next);
  const math_function* known = call != nullptr && !is_own_math(*call) ? math_function_of(*call) : nullptr;
  const bool is_remainder = next.getOpcode() == Instruction::FRem;
  const bool is_ours = known != nullptr &&
                       (known->origin == math_origin::own_exact || known->origin == math_origin::own_rounded);
  if (!is_remainder && !is_ours) return {};
  Type* type = next.getOperand(0)->getType();
  if (!type->isFloatTy() && !type->isDoubleTy()) return {};
  return is_remainder ? "fmod" : known->name;
}

// The user's code compares with FP_ILOGB0 and FP_ILOGBNAN, which differ between hosts.
Value* with_hosts_special_exponents(ir_builder& b, Value* x, Value* exponent) {
  if (host().ilogb_of_zero == INT_MIN && host().ilogb_of_nan == INT_MIN) return exponent;
  const auto number = [&](int value) { return llvm::ConstantInt::getSigned(exponent->getType(), value); };
  return b.CreateSelect(b.CreateFCmpOEQ(x, Constant::getNullValue(x->getType())),
                        number(host().ilogb_of_zero),
                        b.CreateSelect(b.CreateFCmpUNO(x, x), number(host().ilogb_of_nan), exponent));
}

// Null if the original has no result.
Value* emit_replacement(ir_builder& b, Instruction& original, StringRef name) {
  const auto* call = dyn_cast<CallBase>(&original);
  const auto given =
      llvm::to_vector_of<Value*>(call != nullptr ? cast<CallBase>(original).args() : original.operands());
  Value* x = given[0];
  Type* type = x->getType();
  if (name == "sincos") {
    b.CreateStore(call_own(b, "sin", type, x), given[1]);
    b.CreateStore(call_own(b, "cos", type, x), given[2]);
    return nullptr;
  }
  if (name == "modf") {
    b.CreateStore(b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x), given[1]);
    return call_own(b, "modf_fraction", type, x);
  }
  if (name == "remquo") {
    b.CreateStore(call_own(b, "remquo_quotient", b.getInt32Ty(), {x, given[1]}), given[2]);
    return call_own(b, "remainder", type, {x, given[1]});
  }
  if (name == "ilogb") return with_hosts_special_exponents(b, x, call_own(b, name, original.getType(), x));
  if (name != "frexp") return call_own(b, name, original.getType(), given);
  Value* fraction = call_own(b, "frexp_fraction", type, x);
  Value* exponent = call_own(b, "frexp_exponent", b.getInt32Ty(), x);
  // LLVM's intrinsic returns both.
  if (original.getType()->isStructTy())
    return b.CreateInsertValue(b.CreateInsertValue(llvm::PoisonValue::get(original.getType()), fraction, 0),
                               exponent, 1);
  b.CreateStore(exponent, given[1]);
  return fraction;
}

void replace_math(Module& module, llvm::function_ref<void(Instruction&, StringRef)> replace) {
  if (reads_errno(module)) return;
  mark_math_pure(module);
  for (Instruction* next : all_of_kind<Instruction>(module)) {
    const StringRef name = replaceable_name(*next);
    if (name.empty()) continue;
    replace(isa<llvm::InvokeInst>(next) ? *llvm::changeToCall(cast<llvm::InvokeInst>(next)) : *next, name);
  }
}

// The C library's lgamma writes that variable, on which threads would race.
void keep_off_signgam(CallBase& call) {
  ir_builder b(&call);
  Type* type = call.getType();
  const llvm::FunctionCallee reentrant = call.getModule()->getOrInsertFunction(
      type->isFloatTy() ? "lgammaf_r" : "lgamma_r", type, type, b.getPtrTy());
  replace_and_erase(&call, b.CreateCall(reentrant, {call.getArgOperand(0),
                                                    make_local(*call.getFunction(), b.getInt32Ty())}));
}

Value* whole_power(ir_builder& b, Value* base, int exponent) {
  Constant* one = llvm::ConstantFP::get(base->getType(), 1);
  if (exponent < 0) return b.CreateFDiv(one, whole_power(b, base, -exponent));
  if (exponent < 2) return exponent == 0 ? one : base;
  Value* root = whole_power(b, base, exponent / 2);
  Value* square = b.CreateFMul(root, root);
  return exponent % 2 == 0 ? square : b.CreateFMul(square, base);
}

}  // namespace

void use_own_math(Module& module) {
  replace_math(module, [](Instruction& original, StringRef name) {
    ir_builder b(&original);
    if (isa<llvm::FPMathOperator>(original)) b.setFastMathFlags(original.getFastMathFlags());
    if (Value* result = emit_replacement(b, original, name)) original.replaceAllUsesWith(result);
    original.eraseFromParent();
  });
}

void use_own_math_with_traps(Module& module) {
  replace_math(module, [&](Instruction& original, StringRef name) {
    ir_builder b(original.getNextNode());
    b.SetCurrentDebugLocation(original.getDebugLoc());
    Value* state = b.CreateCall(module.getOrInsertFunction("ufunc_suspend_traps", b.getInt32Ty()));
    Value* result = emit_replacement(b, original, name);
    // A volatile store keeps a call from being dropped, and in its place.
    const auto keep = [&](Value* value) {
      b.CreateStore(value, make_local(*original.getFunction(), value->getType()), true);
    };
    if (result != nullptr) {
      original.replaceAllUsesWith(result);
      keep(result);
      keep(&original);
    }
    if (name == "lgamma") keep_off_signgam(cast<CallBase>(original));
    b.CreateCall(module.getOrInsertFunction("ufunc_resume_traps", b.getVoidTy(), b.getInt32Ty()), state);
  });
}

bool reaches_own_math(llvm::ArrayRef<Function*> functions) {
  return llvm::any_of(symbols_reached_from(functions), [](const llvm::GlobalValue* symbol) {
    return symbol->getName().starts_with(own_math_prefix);
  });
}

bool spell_out_powers(Module& module) {
  constexpr double most_fast_exponent = 32;
  bool has_any = false;
  for (auto* call : all_of_kind<CallBase>(module)) {
    const bool is_power = is_own_math(*call) && StringRef(math_function_of(*call)->name) == "pow";
    const auto* given = is_power ? dyn_cast<llvm::ConstantFP>(call->getArgOperand(1)) : nullptr;
    if (given == nullptr || !given->getValue().isInteger()) continue;
    const double exponent = given->getValue().convertToDouble();
    // From -1 to 2, our pow gives these very results.
    if (call->hasApproxFunc() ? std::abs(exponent) > most_fast_exponent : exponent < -1 || exponent > 2)
      continue;
    ir_builder b(call);
    b.setFastMathFlags(call->getFastMathFlags());
    replace_and_erase(call, whole_power(b, call->getArgOperand(0), static_cast<int>(exponent)));
    has_any = true;
  }
  return has_any;
}

}  // namespace ufunc::tool
