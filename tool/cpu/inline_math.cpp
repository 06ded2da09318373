// See inline_math.hpp.
#include "inline_math.hpp"

#include <numbers>

namespace ufunc::tool::cpu {
namespace {

// (atan(q) - q) / q^3 as a polynomial in q^2, highest power first. A minimax fit on [0, 1], which leaves atan
// a relative error of 1.7e-8.
constexpr std::array atan_series{0.0029203598F, -0.01636652F, 0.043209426F, -0.075519934F,
                                 0.10665893F,   -0.14211024F, 0.19993769F,  -0.33333153F};

Value* multiply_add(ir_builder& b, const instruction_set& set, Value* factor, Value* other, Value* addend) {
  return set.has_fma ? b.CreateIntrinsic(factor->getType(), llvm::Intrinsic::fma, {factor, other, addend})
                     : b.CreateFAdd(b.CreateFMul(factor, other), addend);
}

}  // namespace

Value* emit_atan2(ir_builder& b, const instruction_set& set, Value* y, Value* x) {
  const auto number = [&](float value) { return llvm::ConstantFP::get(x->getType(), double{value}); };
  const auto bits = [&](Value* floats) {
    return b.CreateBitCast(floats, llvm::VectorType::getInteger(cast<llvm::VectorType>(x->getType())));
  };
  Value* height = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, y);
  Value* width = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  Value* is_steep = b.CreateICmpSGT(bits(height), bits(width));
  // Two zeros or two infinities must not be divided, even where the result is unused: that may trap. LLVM
  // would do just that if the divisor in their place were 1.
  Value* is_diagonal = b.CreateFCmpOEQ(height, width);
  Value* on_diagonal = b.CreateSelect(b.CreateFCmpOEQ(width, number(0)), number(0), number(2));
  Value* slope =
      b.CreateFDiv(b.CreateSelect(is_diagonal, on_diagonal, b.CreateSelect(is_steep, width, height)),
                   b.CreateSelect(is_diagonal, number(2), b.CreateSelect(is_steep, height, width)));

  Value* square = b.CreateFMul(slope, slope);
  Value* series = number(atan_series.front());
  for (const float next : llvm::drop_begin(atan_series))
    series = multiply_add(b, set, series, square, number(next));
  Value* angle = multiply_add(b, set, b.CreateFMul(slope, square), series, slope);

  constexpr float half_turn = std::numbers::pi_v<float>;
  angle = b.CreateSelect(is_steep, b.CreateFSub(number(half_turn / 2), angle), angle);
  angle = b.CreateSelect(b.CreateIsNeg(bits(x)), b.CreateFSub(number(half_turn), angle), angle);
  return b.CreateCopySign(angle, y);
}

}  // namespace ufunc::tool::cpu
