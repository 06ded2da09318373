// Sets of lanes. Without mask registers they are vectors as wide as the data, all ones or all zeros in each
// lane, which spares packing and unpacking them in a loop.
#pragma once

#include "lane_analysis.hpp"

namespace ufunc::tool::cpu {

class mask_builder {
 public:
  mask_builder(ir_builder& builder, const vector_form& form)
      : b_(builder), type_(llvm::FixedVectorType::get(builder.getIntNTy(form.mask_bits), form.lanes)) {}

  Type* type() const { return type_; }
  Value* all() const { return Constant::getAllOnesValue(type_); }
  Value* none() const { return Constant::getNullValue(type_); }

  // An idle lane's condition may be poison.
  Value* where(Value* mask, Value* conditions) const {
    Value* chosen = b_.CreateSExt(b_.CreateFreeze(conditions), type_);
    return mask == all() ? chosen : b_.CreateAnd(mask, chosen);
  }
  // `part` is among `mask`.
  Value* without(Value* mask, Value* part) const {
    // Or LLVM would compare a second time, the other way round.
    return type_->getScalarSizeInBits() == 1 ? b_.CreateXor(mask, part) : b_.CreateSub(mask, part);
  }
  Value* as_conditions(Value* mask) const {
    return type_->getScalarSizeInBits() == 1 ? mask : b_.CreateIsNeg(mask);
  }
  Value* as_bits(Value* mask) const {
    return b_.CreateBitCast(as_conditions(mask), b_.getIntNTy(type_->getNumElements()));
  }
  Value* any(Value* mask) const { return mask == all() ? b_.getTrue() : b_.CreateIsNotNull(as_bits(mask)); }
  Value* blend(Value* mask, Value* chosen, Value* otherwise) const {
    return mask == all() ? chosen : b_.CreateSelect(as_conditions(mask), chosen, otherwise);
  }

 private:
  ir_builder& b_;
  llvm::FixedVectorType* type_;
};

}  // namespace ufunc::tool::cpu
