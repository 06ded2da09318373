// See shortcuts.hpp.
#include "shortcuts.hpp"

#include "../stops/stops.hpp"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

namespace ufunc::tool {

void fuse_multiply_adds(Function& function) {
  for (auto* sum : all_of_kind<llvm::BinaryOperator>(function)) {
    const bool subtracts = sum->getOpcode() == Instruction::FSub;
    if ((!subtracts && sum->getOpcode() != Instruction::FAdd) || !sum->hasAllowContract()) continue;
    for (unsigned side = 0; side < 2; ++side) {
      auto* product = dyn_cast<Instruction>(sum->getOperand(side));
      if (product == nullptr || product->getOpcode() != Instruction::FMul || !product->hasAllowContract())
        continue;
      ir_builder b(sum);
      Value* factor = product->getOperand(0);
      Value* addend = sum->getOperand(1 - side);
      if (subtracts) (side == 0 ? addend : factor) = b.CreateFNeg(side == 0 ? addend : factor);
      sum->replaceAllUsesWith(b.CreateIntrinsic(llvm::Intrinsic::fma, sum->getType(),
                                                {factor, product->getOperand(1), addend}, sum, "fused"));
      break;
    }
  }
  const std::vector<llvm::BinaryOperator*> operations = all_of_kind<llvm::BinaryOperator>(function);
  for (Instruction* instruction : llvm::reverse(operations)) {
    if (instruction->use_empty()) instruction->eraseFromParent();
  }
}

void use_reciprocal_roots(Function& function) {
  for (auto* quotient : all_of_kind<llvm::BinaryOperator>(function)) {
    const auto* root = dyn_cast<llvm::IntrinsicInst>(quotient->getOperand(1));
    Type* type = quotient->getType();
    if (quotient->getOpcode() != Instruction::FDiv || !(type->isFloatTy() || type->isDoubleTy()) ||
        root == nullptr || root->getIntrinsicID() != llvm::Intrinsic::sqrt ||
        root->hasApproxFunc() != quotient->hasApproxFunc())
      continue;
    ir_builder b(quotient);
    if (!quotient->hasApproxFunc()) {
      if (type->isFloatTy() && root->hasOneUse() && quotient->getOperand(0) == llvm::ConstantFP::get(type, 1))
        replace_and_erase(quotient, call_prelude(b, "one_over_root", type, {root->getArgOperand(0)}, true));
      continue;
    }
    Value* reciprocal = call_prelude(b, type->isFloatTy() ? "fast_reciprocal_root" : "reciprocal_root", type,
                                     {root->getArgOperand(0)}, true);
    replace_and_erase(quotient, b.CreateFMulFMF(quotient->getOperand(0), reciprocal, quotient));
  }
}

std::vector<Instruction*> divisions_by_given(Function& trip, const llvm::Argument& given) {
  std::vector<Instruction*> divisions;
  for (auto* quotient : all_of_kind<llvm::BinaryOperator>(trip)) {
    const auto* divisor = dyn_cast<llvm::LoadInst>(quotient->getOperand(1));
    if (quotient->getOpcode() == Instruction::FDiv && quotient->getType()->isFloatTy() &&
        !quotient->hasApproxFunc() && divisor != nullptr &&
        llvm::getUnderlyingObject(divisor->getPointerOperand()) == &given)
      divisions.push_back(quotient);
  }
  return divisions;
}

void use_quick_quotients(llvm::ArrayRef<Instruction*> divisions, Value* is_sure) {
  for (Instruction* quotient : divisions) {
    ir_builder b(quotient);
    replace_and_erase(quotient, call_prelude(b, "quick_quotient", quotient->getType(),
                                             {quotient->getOperand(0), quotient->getOperand(1), is_sure}));
  }
}

detail::algebra algebra_of_update(Function& update, const detail::slot& target) {
  llvm::LoadInst* before = nullptr;
  llvm::StoreInst* after = nullptr;
  Value* element = update.getArg(1);
  for (llvm::User* user : element->users()) {
    if (auto* load = dyn_cast<llvm::LoadInst>(user)) before = load;
    if (auto* store = dyn_cast<llvm::StoreInst>(user)) after = store;
  }
  if (!element->hasNUses(2) || before == nullptr || after == nullptr ||
      after->getPointerOperand() != element || !before->hasOneUse())
    return detail::algebra::unknown;
  const auto* sum = cast<Instruction>(before->user_back());
  const bool adds = sum->getOpcode() == Instruction::Add || sum->getOpcode() == Instruction::FAdd;
  const bool subtracts = (sum->getOpcode() == Instruction::Sub || sum->getOpcode() == Instruction::FSub) &&
                         sum->getOperand(0) == before;
  const bool is_whole =
      (target.item_bytes == 4 || target.item_bytes == 8) && target.alignment == target.item_bytes &&
      sum->getType()->getScalarSizeInBits() == 8 * target.item_bytes && !sum->getType()->isVectorTy();
  if (!(adds || subtracts) || !is_whole || !sum->hasOneUse() || after->getValueOperand() != sum ||
      llvm::isPotentiallyReachable(after, before))
    return detail::algebra::unknown;
  return sum->getType()->isIntegerTy() ? detail::algebra::integer_sum : detail::algebra::floating_sum;
}

}  // namespace ufunc::tool
