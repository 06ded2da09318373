// See sign_of_gamma.hpp.
#include "sign_of_gamma.hpp"

#include "site_module.hpp"

#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

// Gamma is negative at -0, and between each odd negative integer and the next.
Value* sign_of_gamma(ir_builder& b, Value* x) {
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const auto floor = [&](Value* of) { return b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, of); };
  Value* below = floor(x);
  Value* half = b.CreateFMul(below, number(0.5));
  Value* is_in_odd_gap = b.CreateAnd(b.CreateFCmpOLT(below, x), b.CreateFCmpOLT(floor(half), half));
  Value* has_minus = b.CreateFCmpOLT(b.CreateCopySign(number(1), x), number(0));
  Value* is_negative = b.CreateAnd(has_minus, b.CreateOr(is_in_odd_gap, b.CreateFCmpOEQ(x, number(0))));
  return b.CreateSelect(is_negative, b.getInt32(~0U), b.getInt32(1));
}

}  // namespace

void spell_out_sign_of_gamma(Module& module) {
  GlobalVariable* const shared = module.getNamedGlobal("signgam");
  GlobalVariable* own = nullptr;
  for (auto* call : all_of_kind<CallBase>(module)) {
    StringRef name = callee_name(call);
    const bool takes_pointer = name.consume_back("_r");
    const bool is_gamma = llvm::is_contained({"lgamma", "lgammaf", "lgammal"}, name) &&
                          call->getCalledFunction() != nullptr && call->getCalledFunction()->isDeclaration();
    if (!is_gamma || (!takes_pointer && shared == nullptr)) continue;
    ir_builder b(call);
    if (!takes_pointer && own == nullptr) own = add_element_variable(module, b.getInt32Ty(), "signgam");
    Value* x = call->getArgOperand(0);
    b.CreateStore(sign_of_gamma(b, x), takes_pointer ? call->getArgOperand(1) : own);
    if (!takes_pointer) continue;
    Value* result = b.CreateCall(module.getOrInsertFunction(name, x->getType(), x->getType()), x);
    if (auto* invoke = dyn_cast<llvm::InvokeInst>(call)) call = llvm::changeToCall(invoke);
    replace_and_erase(call, result);
  }
  if (own != nullptr) shared->replaceAllUsesWith(own);
}

}  // namespace ufunc::tool
