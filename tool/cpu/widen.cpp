// See widen.hpp.
#include "widen.hpp"

#include "../ir/aggregates.hpp"
#include "../ir/math_functions.hpp"
#include "adjacent_accesses.hpp"
#include "move_words.hpp"
#include "vector_math.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

namespace ufunc::tool::cpu {
namespace {

std::size_t first_scalar(Type* type, llvm::ArrayRef<unsigned> path) {
  std::size_t before = 0;
  for (const unsigned index : path) {
    for (unsigned k = 0; k < index; ++k) before += scalar_types(part_type(type, k)).size();
    type = part_type(type, index);
  }
  return before;
}

}  // namespace

std::vector<Type*> scalar_types(Type* type) {
  std::vector<Type*> scalars;
  if (type->isSingleValueType() && !type->isVectorTy()) scalars.push_back(type);
  for (unsigned k = 0; k < part_count(type); ++k)
    llvm::append_range(scalars, scalar_types(part_type(type, k)));
  return scalars;
}

void widener::split(Value* whole, wide_value& scalars) {
  Type* type = whole->getType();
  if (type->isSingleValueType() && !type->isVectorTy()) scalars.push_back(whole);
  for (unsigned k = 0; k < part_count(type); ++k) {
    split(type->isVectorTy() ? b_.CreateExtractElement(whole, k) : b_.CreateExtractValue(whole, k), scalars);
  }
}

Value* widener::join(Type* type, llvm::ArrayRef<Value*>& scalars) {
  if (type->isSingleValueType() && !type->isVectorTy())
    return std::exchange(scalars, scalars.drop_front()).front();
  Value* whole = llvm::PoisonValue::get(type);
  for (unsigned k = 0; k < part_count(type); ++k) {
    Value* part = join(part_type(type, k), scalars);
    whole =
        type->isVectorTy() ? b_.CreateInsertElement(whole, part, k) : b_.CreateInsertValue(whole, part, k);
  }
  return whole;
}

wide_value widener::vectors(Value* value) {
  if (analysis_.varies(value)) return value_of_(value);
  wide_value scalars;
  split(value_of_(value)[0], scalars);
  for (Value*& scalar : scalars) scalar = b_.CreateVectorSplat(lanes_, scalar);
  return scalars;
}

// What held of the lanes that reach an instruction need not hold of the idle ones.
Value* widener::copy_of(Instruction& instruction, llvm::ArrayRef<Value*> operands, Type* type) {
  Instruction* copy = instruction.clone();
  copy->mutateType(type);
  for (const auto [index, operand] : llvm::enumerate(operands))
    copy->setOperand(static_cast<unsigned>(index), operand);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUnknownNonDebugMetadata();
  copy->setDebugLoc({});
  return b_.Insert(copy);
}

Value* widener::private_copies(llvm::AllocaInst& local) {
  const std::uint64_t alignment = std::min<std::uint64_t>(local.getAlign().value(), 256);
  const std::uint64_t bytes =
      llvm::alignTo(*local.getAllocationSize(local.getModule()->getDataLayout()), alignment);
  Value* all = make_local(*b_.GetInsertBlock()->getParent(),
                          llvm::ArrayType::get(b_.getInt8Ty(), bytes * lanes_), alignment);
  return b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), bytes), all,
                      b_.CreateStepVector(vector_of(b_.getInt32Ty())));
}

wide_value widener::rearrange(Instruction& instruction) {
  wide_value whole = vectors(instruction.getOperand(0));
  std::size_t first = 0;
  if (auto* extract = dyn_cast<llvm::ExtractValueInst>(&instruction)) {
    first = first_scalar(extract->getOperand(0)->getType(), extract->getIndices());
  } else if (auto* insert = dyn_cast<llvm::InsertValueInst>(&instruction)) {
    first = first_scalar(insert->getType(), insert->getIndices());
  } else {
    first =
        cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1))->getZExtValue() %
        whole.size();
  }
  if (isa<llvm::ExtractValueInst>(instruction) || isa<llvm::ExtractElementInst>(instruction)) {
    return wide_value(llvm::ArrayRef(whole).slice(first, scalar_types(instruction.getType()).size()));
  }
  llvm::copy(vectors(instruction.getOperand(1)), whole.begin() + first);
  return whole;
}

// The mask has a lane: a block with such a call is skipped otherwise.
wide_value widener::call_lane_by_lane(llvm::CallInst& call, Value* mask) {
  Function& function = *b_.GetInsertBlock()->getParent();
  const auto spill = [&](Type* scalar) {
    return make_local(function,
                      llvm::ArrayType::get(scalar->isIntegerTy() ? b_.getInt128Ty() : scalar, lanes_), 64);
  };
  const auto in_memory = [&](Type* scalar) {
    return scalar->isIntegerTy()
               ? b_.getIntNTy(
                     std::max(8U, static_cast<unsigned>(llvm::PowerOf2Ceil(scalar->getIntegerBitWidth()))))
               : scalar;
  };
  std::vector<wide_value> arguments;
  for (Value* argument : call.args()) arguments.push_back(value_of_(argument));
  const std::vector<Type*> result_types = scalar_types(call.getType());
  std::vector<Value*> results;
  for (Type* type : result_types) results.push_back(spill(type));

  Value* bits = masks_.as_bits(mask);
  BasicBlock* before = b_.GetInsertBlock();
  BasicBlock* loop = BasicBlock::Create(b_.getContext(), "each_lane", &function);
  BasicBlock* after = BasicBlock::Create(b_.getContext(), "", &function);
  b_.CreateBr(loop);
  b_.SetInsertPoint(loop);
  llvm::PHINode* left = b_.CreatePHI(bits->getType(), 2);
  Value* lane =
      b_.CreateZExt(b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b_.getTrue()), b_.getInt64Ty());
  std::vector<Value*> operands;
  for (auto [original, wide] : llvm::zip(call.args(), arguments)) {
    if (analysis_.varies(original)) {
      for (Value*& scalar : wide) scalar = b_.CreateExtractElement(scalar, lane);
    }
    llvm::ArrayRef<Value*> scalars = wide;
    operands.push_back(analysis_.varies(original) ? join(original->getType(), scalars) : wide[0]);
  }
  wide_value returned;
  split(copy_of(call, operands, call.getType()), returned);
  for (const auto [value, room] : llvm::zip(returned, results)) {
    Type* stored = in_memory(value->getType());
    b_.CreateStore(b_.CreateZExtOrBitCast(value, stored), b_.CreateGEP(stored, room, lane));
  }
  Value* still_left = b_.CreateAnd(left, b_.CreateSub(left, llvm::ConstantInt::get(left->getType(), 1)));
  left->addIncoming(bits, before);
  left->addIncoming(still_left, loop);
  b_.CreateCondBr(b_.CreateIsNotNull(still_left), loop, after);
  b_.SetInsertPoint(after);
  wide_value result;
  for (const auto [type, room] : llvm::zip(result_types, results)) {
    result.push_back(b_.CreateTruncOrBitCast(
        b_.CreateAlignedLoad(vector_of(in_memory(type)), room, llvm::Align(64)), vector_of(type)));
  }
  return result;
}

wide_value widener::widen_call(llvm::CallInst& call, Value* mask) {
  std::vector<Value*> arguments;
  if (is_own_math(call)) {
    for (Value* argument : call.args()) arguments.push_back(vector(argument));
    return {emit_vector_math(b_, call, set_, arguments, masks_.as_conditions(mask))};
  }
  const auto is_vector = [](const Value* value) { return value->getType()->isVectorTy(); };
  if (!has_vector_intrinsic(call) || is_vector(&call) || llvm::any_of(call.args(), is_vector))
    return call_lane_by_lane(call, mask);
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  for (const llvm::Use& argument : call.args()) {
    const bool stays_scalar = is_scalar_argument(id, argument.getOperandNo());
    arguments.push_back(stays_scalar ? value_of_(argument)[0] : vector(argument));
  }
  if (isa<llvm::WithOverflowInst>(call)) {
    Value* both = b_.CreateBinaryIntrinsic(id, arguments[0], arguments[1]);
    return {b_.CreateExtractValue(both, 0), b_.CreateExtractValue(both, 1)};
  }
  return {b_.CreateIntrinsic(vector_of(call.getType()), id, arguments,
                             isa<llvm::FPMathOperator>(call) ? &call : nullptr)};
}

Value* widener::addresses(Instruction& access) {
  const CallBase* marker = adjacent_marker_of(access);
  if (marker == nullptr) return vector(llvm::getLoadStorePointerOperand(&access));
  if (!isa<Constant>(marker->getArgOperand(1))) return vector(marker->getArgOperand(2));
  return b_.CreateGEP(llvm::getLoadStoreType(&access), value_of_(marker->getArgOperand(0))[0],
                      b_.CreateStepVector(vector_of(b_.getInt64Ty())));
}

Value* widener::move(Instruction& access, llvm::function_ref<Value*(Value*)> adjacent,
                     llvm::function_ref<Value*()> scattered) {
  const CallBase* marker = adjacent_marker_of(access);
  if (marker == nullptr) return scattered();
  Value* first = value_of_(marker->getArgOperand(0))[0];
  Type* type = llvm::getLoadStoreType(&access);
  constexpr std::size_t usual_arrays = 8;
  if (analysis_.loops().getLoopFor(access.getParent()) == nullptr)
    prefetch(b_, first,
             lanes_ * static_cast<unsigned>(access.getModule()->getDataLayout().getTypeStoreSize(type)),
             usual_arrays);
  if (isa<Constant>(marker->getArgOperand(1))) return adjacent(first);
  const auto add_block = [&] {
    return BasicBlock::Create(b_.getContext(), "", b_.GetInsertBlock()->getParent());
  };
  const std::array ways{add_block(), add_block()};
  BasicBlock* after = add_block();
  Value* agrees =
      b_.CreateICmpEQ(b_.CreateConstGEP1_64(type, first, lanes_ - 1), value_of_(marker->getArgOperand(1))[0]);
  b_.CreateCondBr(b_.CreateFreeze(agrees), ways[0], ways[1],
                  llvm::MDBuilder(b_.getContext()).createLikelyBranchWeights());
  std::array<Value*, 2> results{};
  for (std::size_t side = 0; side < ways.size(); ++side) {
    b_.SetInsertPoint(ways[side]);
    results[side] = side == 0 ? adjacent(first) : scattered();
    b_.CreateBr(after);
  }
  b_.SetInsertPoint(after);
  if (results[0]->getType()->isVoidTy()) return nullptr;
  llvm::PHINode* either = b_.CreatePHI(results[0]->getType(), 2);
  for (const auto [result, way] : llvm::zip(results, ways)) either->addIncoming(result, way);
  return either;
}

Value* widener::load(Instruction& access, Value* mask) {
  Type* type = vector_of(llvm::getLoadStoreType(&access));
  const llvm::Align alignment = llvm::getLoadStoreAlignment(&access);
  return move(
      access,
      [&](Value* first) -> Value* {
        if (mask == masks_.all()) return b_.CreateAlignedLoad(type, first, alignment);
        return b_.CreateMaskedLoad(type, first, alignment, masks_.as_conditions(mask));
      },
      [&] { return b_.CreateMaskedGather(type, addresses(access), alignment, masks_.as_conditions(mask)); });
}

void widener::store(llvm::StoreInst& access, Value* mask) {
  Value* values = vector(access.getValueOperand());
  move(
      access,
      [&](Value* first) -> Value* {
        if (mask == masks_.all()) return b_.CreateAlignedStore(values, first, access.getAlign());
        return b_.CreateMaskedStore(values, first, access.getAlign(), masks_.as_conditions(mask));
      },
      [&] {
        return b_.CreateMaskedScatter(values, addresses(access), access.getAlign(),
                                      masks_.as_conditions(mask));
      });
}

wide_value widener::widen(Instruction& instruction, Value* mask) {
  std::vector<Value*> operands;
  if (!analysis_.varies(&instruction)) {
    for (Value* operand : instruction.operands()) operands.push_back(value_of_(operand)[0]);
    return {copy_of(instruction, operands, instruction.getType())};
  }
  if (auto* call = dyn_cast<llvm::CallInst>(&instruction)) return widen_call(*call, mask);
  if (auto* local = dyn_cast<llvm::AllocaInst>(&instruction)) return {private_copies(*local)};
  if (isa<llvm::LoadInst>(instruction)) return {load(instruction, mask)};
  if (auto* access = dyn_cast<llvm::StoreInst>(&instruction)) {
    store(*access, mask);
    return {};
  }
  if (isa<llvm::ExtractValueInst, llvm::InsertValueInst, llvm::ExtractElementInst, llvm::InsertElementInst>(
          instruction)) {
    return rearrange(instruction);
  }
  if (isa<llvm::SelectInst, llvm::FreezeInst>(instruction)) {
    const wide_value first = vectors(instruction.getOperand(0));
    wide_value result = vectors(instruction.getOperand(instruction.getNumOperands() - 1));
    const wide_value chosen =
        isa<llvm::SelectInst>(instruction) ? vectors(instruction.getOperand(1)) : wide_value();
    for (const auto [k, value] : llvm::enumerate(result)) {
      value = chosen.empty() ? b_.CreateFreeze(value)
                             : b_.CreateSelect(first[first.size() == 1 ? 0 : k], chosen[k], value);
    }
    return result;
  }
  const bool is_address = isa<llvm::GetElementPtrInst>(instruction);
  for (Value* operand : instruction.operands())
    operands.push_back(is_address ? value_of_(operand)[0] : vector(operand));
  if (instruction.isIntDivRem() && !isa<Constant>(operands[1])) {
    operands[1] = masks_.blend(mask, operands[1], llvm::ConstantInt::get(operands[1]->getType(), 1));
  }
  return {copy_of(instruction, operands, vector_of(instruction.getType()))};
}

}  // namespace ufunc::tool::cpu
