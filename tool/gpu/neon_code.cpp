// Names are like llvm.aarch64.neon.fmax.v4f32. An operation of two lanes has up to three forms: `fmax` takes
// the same lane of two vectors, `fmaxp` takes neighbouring lanes, and `fmaxv` all the lanes of one vector.
#include "neon_code.hpp"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/VectorUtils.h>

#include <cmath>

namespace ufunc::tool {
namespace {

llvm::Intrinsic::ID extreme_named(StringRef operation) {
  return llvm::StringSwitch<llvm::Intrinsic::ID>(operation)
      .Case("fmin", llvm::Intrinsic::minimum)
      .Case("fmax", llvm::Intrinsic::maximum)
      .Case("fminnm", llvm::Intrinsic::minnum)
      .Case("fmaxnm", llvm::Intrinsic::maxnum)
      .Case("smin", llvm::Intrinsic::smin)
      .Case("smax", llvm::Intrinsic::smax)
      .Case("umin", llvm::Intrinsic::umin)
      .Case("umax", llvm::Intrinsic::umax)
      .Default(llvm::Intrinsic::not_intrinsic);
}

bool combines_lanes(StringRef operation) {
  return extreme_named(operation) != llvm::Intrinsic::not_intrinsic ||
         llvm::is_contained({"fadd", "add", "sadd", "uadd"}, operation);
}

Value* combine_lanes(ir_builder& b, StringRef operation, Value* first, Value* second) {
  if (operation == "fadd") return b.CreateFAdd(first, second);
  if (operation.ends_with("add")) return b.CreateAdd(first, second);
  return b.CreateBinaryIntrinsic(extreme_named(operation), first, second);
}

unsigned lanes_in(const Value* vector) {
  return cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

// The first `count` pairs of neighbours in the two vectors, taken end to end.
Value* combine_neighbours(ir_builder& b, StringRef operation, Value* first, Value* second, unsigned count) {
  Value* even = b.CreateShuffleVector(first, second, llvm::createStrideMask(0, 2, count));
  Value* odd = b.CreateShuffleVector(first, second, llvm::createStrideMask(1, 2, count));
  return combine_lanes(b, operation, even, odd);
}

// The hardware works in this tree too, which matters to a sum of floats.
Value* combine_all(ir_builder& b, StringRef operation, Value* vector, Type* result) {
  while (lanes_in(vector) > 1)
    vector = combine_neighbours(b, operation, vector, vector, lanes_in(vector) / 2);
  Value* whole = b.CreateExtractElement(vector, std::uint64_t{0});
  return result->isIntegerTy() ? b.CreateIntCast(whole, result, operation.starts_with("s")) : whole;
}

// `start - first * second` with one rounding, for a step of Newton's method. Zero times infinity counts as 0.
Value* newton_step(ir_builder& b, double start, Value* first, Value* second) {
  Type* type = first->getType();
  Value* from = llvm::ConstantFP::get(type, start);
  Value* step = b.CreateIntrinsic(llvm::Intrinsic::fma, type, {b.CreateFNeg(first), second, from});
  Value* has_made_nan = b.CreateAnd(b.CreateFCmpUNO(step, step), b.CreateFCmpORD(first, second));
  return b.CreateSelect(has_made_nan, from, step);
}

// Out of range, AArch64 gives the nearest integer that there is, and for NaN it gives 0.
Value* saturated_integers(ir_builder& b, Value* floats, Type* type, bool has_sign) {
  const unsigned bits = type->getScalarSizeInBits();
  const double end = std::ldexp(1.0, static_cast<int>(has_sign ? bits - 1 : bits));
  const auto number = [&](double value) { return llvm::ConstantFP::get(floats->getType(), value); };
  Value* least =
      llvm::ConstantInt::get(type, has_sign ? llvm::APInt::getSignedMinValue(bits) : llvm::APInt(bits, 0));
  Value* whole = has_sign ? b.CreateFPToSI(floats, type) : b.CreateFPToUI(floats, type);
  whole = b.CreateSelect(b.CreateFCmpOLT(floats, number(has_sign ? -end : 0)), least, whole);
  whole = b.CreateSelect(b.CreateFCmpOGE(floats, number(end)), b.CreateNot(least), whole);
  return b.CreateSelect(b.CreateFCmpUNO(floats, floats), Constant::getNullValue(type), whole);
}

Value* neon_of_one(ir_builder& b, StringRef operation, Value* given, Type* result) {
  // These two estimates have only 8 bits on the CPU. Their users refine them, so exact values serve.
  if (operation == "frecpe" || operation == "frsqrte") {
    Value* divisor = operation == "frecpe" ? given : b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, given);
    return b.CreateFDiv(llvm::ConstantFP::get(result, 1), divisor);
  }
  if (operation == "abs") return b.CreateBinaryIntrinsic(llvm::Intrinsic::abs, given, b.getFalse());
  if (operation == "fcvtzs" || operation == "fcvtzu")
    return saturated_integers(b, given, result, operation == "fcvtzs");
  if (operation.consume_back("v") && combines_lanes(operation))
    return combine_all(b, operation, given, result);
  return nullptr;
}

Value* neon_of_two(ir_builder& b, StringRef operation, Value* first, Value* second) {
  if (operation == "frecps") return newton_step(b, 2, first, second);
  if (operation == "frsqrts")
    return b.CreateFMul(newton_step(b, 3, first, second), llvm::ConstantFP::get(first->getType(), 0.5));
  if (operation == "fabd") return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, b.CreateFSub(first, second));
  if (operation == "sabd" || operation == "uabd") {
    Value* is_less = operation == "sabd" ? b.CreateICmpSLT(first, second) : b.CreateICmpULT(first, second);
    Value* difference = b.CreateSub(first, second);
    return b.CreateSelect(is_less, b.CreateNeg(difference), difference);
  }
  if (combines_lanes(operation)) return combine_lanes(b, operation, first, second);
  if (operation.consume_back("p") && combines_lanes(operation))
    return combine_neighbours(b, operation, first, second, lanes_in(first));
  return nullptr;
}

}  // namespace

Value* plain_neon_intrinsic(ir_builder& b, CallBase& call) {
  if (call.arg_empty()) return nullptr;
  const StringRef operation = callee_name(&call).drop_front(neon_prefix.size()).split('.').first;
  Value* first = call.getArgOperand(0);
  // The limits of the conversions do not fit in a half, and a kernel would round its steps twice.
  if (first->getType()->getScalarType()->is16bitFPTy()) return nullptr;
  if (call.arg_size() == 1) return neon_of_one(b, operation, first, call.getType());
  return call.arg_size() == 2 ? neon_of_two(b, operation, first, call.getArgOperand(1)) : nullptr;
}

}  // namespace ufunc::tool
