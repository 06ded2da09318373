// See x86_code.hpp.
#include "x86_code.hpp"

namespace ufunc::tool {
namespace {

// Unlike fmin and fmax, these give the second operand if either is NaN.
Value* x86_extreme(ir_builder& b, bool is_least, Value* first, Value* second) {
  return b.CreateSelect(is_least ? b.CreateFCmpOLT(first, second) : b.CreateFCmpOGT(first, second), first,
                        second);
}

// The `ss` and `sd` forms change only the first lane.
Value* in_form(ir_builder& b, StringRef form, Value* computed, Value* first) {
  if (!form.starts_with("s")) return computed;
  return b.CreateInsertElement(first, b.CreateExtractElement(computed, std::uint64_t{0}), std::uint64_t{0});
}

Value* compare_lanes(ir_builder& b, CallBase& call) {
  using test = llvm::CmpInst;
  constexpr std::array tests{test::FCMP_OEQ, test::FCMP_OLT, test::FCMP_OLE, test::FCMP_UNO,
                             test::FCMP_UNE, test::FCMP_UGE, test::FCMP_UGT, test::FCMP_ORD,
                             test::FCMP_UEQ, test::FCMP_ULT, test::FCMP_ULE, test::FCMP_FALSE,
                             test::FCMP_ONE, test::FCMP_OGE, test::FCMP_OGT, test::FCMP_TRUE};
  const std::uint64_t code = cast<llvm::ConstantInt>(call.getArgOperand(2))->getZExtValue();
  Value* lanes = b.CreateFCmp(tests[code % tests.size()], call.getArgOperand(0), call.getArgOperand(1));
  return b.CreateBitCast(
      b.CreateSExt(lanes, llvm::VectorType::getInteger(cast<llvm::VectorType>(call.getType()))),
      call.getType());
}

Value* negative_lanes(ir_builder& b, Value* vector) {
  return b.CreateIsNeg(
      b.CreateBitCast(vector, llvm::VectorType::getInteger(cast<llvm::VectorType>(vector->getType()))));
}

// Out of range, x86 gives the least integer.
Value* to_integers(ir_builder& b, Value* floats, Type* type) {
  Value* fits = b.CreateFCmpOLT(b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, floats),
                                llvm::ConstantFP::get(floats->getType(), 0x1p31));
  return b.CreateSelect(fits, b.CreateFPToSI(floats, type), llvm::ConstantInt::get(type, 0x80000000));
}

Value* add_neighbours(ir_builder& b, Value* first, Value* second) {
  const int lanes = static_cast<int>(cast<llvm::FixedVectorType>(first->getType())->getNumElements());
  const int group = 128 / static_cast<int>(first->getType()->getScalarSizeInBits());
  std::vector<int> even;
  std::vector<int> odd;
  for (int lane = 0; lane < lanes; ++lane) {
    const int pair = 2 * (lane % group);
    even.push_back(lane / group * group + pair % group + (pair >= group ? lanes : 0));
    odd.push_back(even.back() + 1);
  }
  return b.CreateFAdd(b.CreateShuffleVector(first, second, even), b.CreateShuffleVector(first, second, odd));
}

}  // namespace

// Names are like llvm.x86.sse.min.ps and llvm.x86.avx.cvtt.ps2dq.256.
Value* plain_x86_intrinsic(ir_builder& b, CallBase& call) {
  const auto [operation, form] =
      callee_name(&call).drop_front(std::strlen("llvm.x86.")).split('.').second.split('.');
  if (call.arg_empty() || callee_name(&call).contains("avx512")) return nullptr;
  Value* first = call.getArgOperand(0);
  const auto over_one = [&](Value* divisor) {
    return b.CreateFDiv(llvm::ConstantFP::get(first->getType(), 1), divisor);
  };
  if (operation == "min" || operation == "max") {
    return in_form(b, form, x86_extreme(b, operation == "min", first, call.getArgOperand(1)), first);
  }
  if (operation == "rcp") return in_form(b, form, over_one(first), first);
  if (operation == "rsqrt")
    return in_form(b, form, over_one(b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, first)), first);
  if (operation == "cmp") return in_form(b, form, compare_lanes(b, call), first);
  if (operation == "hadd") return add_neighbours(b, first, call.getArgOperand(1));
  if (operation == "movmsk" || operation == "pmovmskb") {
    const unsigned lanes = cast<llvm::FixedVectorType>(first->getType())->getNumElements();
    return b.CreateZExt(b.CreateBitCast(negative_lanes(b, first), b.getIntNTy(lanes)), call.getType());
  }
  if (operation.starts_with("blendv") || operation == "pblendvb") {
    return b.CreateSelect(negative_lanes(b, call.getArgOperand(2)), call.getArgOperand(1), first);
  }
  if (operation == "round" && form.starts_with("p")) {
    constexpr std::array roundings{llvm::Intrinsic::rint, llvm::Intrinsic::floor, llvm::Intrinsic::ceil,
                                   llvm::Intrinsic::trunc};
    const std::uint64_t code = cast<llvm::ConstantInt>(call.getArgOperand(1))->getZExtValue();
    return b.CreateUnaryIntrinsic(roundings[(code & 4) != 0 ? 0 : code % 4], first);
  }
  const std::string conversion = (operation + form.split('.').first).str();
  if (conversion == "cvttps2dq") return to_integers(b, first, call.getType());
  if (conversion == "cvtps2dq")
    return to_integers(b, b.CreateUnaryIntrinsic(llvm::Intrinsic::rint, first), call.getType());
  return nullptr;
}

Value* plain_x86_assembly(ir_builder& b, CallBase& call, StringRef text) {
  const StringRef name = text.split(' ').first;
  if (name.ends_with("ps") == name.ends_with("pd") || call.arg_size() != 2 || name.size() > 6 ||
      !(name.contains("min") || name.contains("max")))
    return nullptr;
  // Eigen's two forms: `vminps %1, %2, %0`, and `minps %1, %0` whose last argument is tied to the result.
  llvm::SmallVector<StringRef> operands;
  text.split(' ').second.split(operands, ',');
  const bool first_is_last_argument = operands.size() == 2 || operands[0].trim() == "$1";
  return x86_extreme(b, name.contains("min"), call.getArgOperand(first_is_last_argument ? 1 : 0),
                     call.getArgOperand(first_is_last_argument ? 0 : 1));
}

}  // namespace ufunc::tool
