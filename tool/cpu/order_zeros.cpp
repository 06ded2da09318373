// See order_zeros.hpp.
#include "order_zeros.hpp"

#include <llvm/IR/PatternMatch.h>

namespace ufunc::tool::cpu {
namespace {

// Equal numbers differ at most in the sign of a zero. `winner` is either of them then.
Value* break_tie(ir_builder& b, bool is_least, Value* first, Value* second, Value* winner) {
  Type* bits = first->getType()->getWithNewType(b.getIntNTy(first->getType()->getScalarSizeInBits()));
  Value* tied = b.CreateBinOp(is_least ? Instruction::Or : Instruction::And, b.CreateBitCast(first, bits),
                              b.CreateBitCast(second, bits));
  return b.CreateSelect(b.CreateFCmpOEQ(first, second), b.CreateBitCast(tied, first->getType()), winner);
}

Value* ordered_extreme(ir_builder& b, bool is_least, Value* first, Value* second) {
  const auto wins = is_least ? llvm::CmpInst::FCMP_OLT : llvm::CmpInst::FCMP_OGT;
  if (isa<Constant>(first)) std::swap(first, second);
  const llvm::APFloat* limit = nullptr;
  if (llvm::PatternMatch::match(second, llvm::PatternMatch::m_APFloat(limit)) && !limit->isNaN()) {
    const bool loses_ties = limit->isZero() && limit->isNegative() != is_least;
    return b.CreateSelect(
        b.CreateFCmp(loses_ties ? llvm::CmpInst::getNonStrictPredicate(wins) : wins, first, second), first,
        second);
  }
  Value* number = b.CreateSelect(b.CreateFCmpUNO(second, second), first, second);
  return break_tie(b, is_least, first, number,
                   b.CreateSelect(b.CreateFCmp(wins, first, number), first, number));
}

}  // namespace

void order_zeros(Module& module) {
  for (auto* call : all_of_kind<llvm::IntrinsicInst>(module)) {
    const bool is_least = call->getIntrinsicID() == llvm::Intrinsic::minnum;
    const bool is_extreme = is_least || call->getIntrinsicID() == llvm::Intrinsic::maxnum;
    if (!is_extreme || call->hasApproxFunc() || call->getType()->getScalarSizeInBits() > 64) continue;
    ir_builder b(call);
    Value* first = call->getArgOperand(0);
    Value* second = call->getArgOperand(1);
    // Asking whether NaN is less may trap, so code for traps leaves that to the C library.
    replace_and_erase(call, call->getFunction()->hasOptNone()
                                ? break_tie(b, is_least, first, second, b.Insert(call->clone()))
                                : ordered_extreme(b, is_least, first, second));
  }
}

}  // namespace ufunc::tool::cpu
