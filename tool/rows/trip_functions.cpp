// Makes a function of one trip. divide_trip.cpp has the rest of trip_functions.hpp.
#include "trip_functions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::rows {
namespace {

class trip_builder {
 public:
  explicit trip_builder(const trip_parts& parts)
      : parts_(parts), loop_(parts.loop), b_(loop_.getHeader()->getContext()) {
    made_.first_stream = parts.has_state ? 3 : 2;
    made_.first_carried = made_.first_stream + static_cast<unsigned>(parts.memory.streams.size());
    made_.function = add_function_of_pointers(*loop_.getHeader()->getModule(),
                                              made_.first_carried + parts.carried.size(), "trip");
  }

  trip_function build() {
    BasicBlock* top = add_block();
    b_.SetInsertPoint(top);
    goes_on_ = b_.CreateAlloca(b_.getInt1Ty());
    b_.CreateStore(b_.getTrue(), goes_on_);
    end_ = add_block();
    ir_builder last(end_);
    last.CreateRet(last.CreateLoad(b_.getInt1Ty(), goes_on_));

    llvm::SmallVector<BasicBlock*> blocks;
    for (BasicBlock* block : loop_.blocks())
      copies_[block] = blocks.emplace_back(llvm::CloneBasicBlock(block, copies_, "", made_.function));
    llvm::remapInstructionsInBlocks(blocks, copies_);
    b_.SetInsertPoint(b_.CreateBr(copy_of(loop_.getHeader())));
    for (BasicBlock* block : loop_.blocks()) redirect_edges(*block);
    redirect_streams();
    replace_phis();
    for (Instruction* instruction : all_instructions()) {
      if (is_annotation(*instruction)) instruction->eraseFromParent();
    }
    // Most of what it has named outside the loop was for the streams' addresses and the latch's test.
    for (bool has_erased = true; std::exchange(has_erased, false);) {
      for (Instruction* instruction : all_instructions()) {
        if (llvm::isInstructionTriviallyDead(instruction)) instruction->eraseFromParent(), has_erased = true;
      }
    }
    load_given();
    return made_;
  }

 private:
  BasicBlock* add_block() { return BasicBlock::Create(b_.getContext(), "", made_.function); }
  std::vector<Instruction*> all_instructions() const { return all_of_kind<Instruction>(*made_.function); }
  Value* parameter(std::size_t index) const { return made_.function->getArg(static_cast<unsigned>(index)); }
  template <class Kind>
  Kind* copy_of(Kind* original) {
    Value* copy = copies_.lookup(original);
    return copy != nullptr ? cast<Kind>(copy) : original;
  }

  // Each exit gets a block of its own, so that it depends on its own test alone.
  void redirect_edges(BasicBlock& block) {
    Instruction* branch = copy_of(&block)->getTerminator();
    BasicBlock* next = &block == loop_.getLoopLatch() ? add_block() : nullptr;
    if (next != nullptr) {
      ir_builder b(next);
      for (const auto [k, phi] : llvm::enumerate(parts_.carried))
        store_value(b, copy_of(phi->getIncomingValueForBlock(&block)), parameter(made_.first_carried + k));
      b.CreateBr(end_);
      if (parts_.is_counted) {
        ir_builder(branch).CreateBr(next);
        return void(branch->eraseFromParent());
      }
    }
    for (unsigned side = 0; side < branch->getNumSuccessors(); ++side) {
      BasicBlock* target = block.getTerminator()->getSuccessor(side);
      if (target == loop_.getHeader()) branch->setSuccessor(side, next);
      if (loop_.contains(target)) continue;
      ir_builder b(add_block());
      b.CreateStore(b.getFalse(), goes_on_);
      b.CreateBr(end_);
      branch->setSuccessor(side, b.GetInsertBlock());
    }
  }

  void redirect_streams() {
    for (const auto [k, next] : llvm::enumerate(parts_.memory.streams)) {
      for (const auto& [use, offset] : next.uses) {
        Instruction* access = copy_of(use.at);
        const llvm::Align alignment = llvm::commonAlignment(llvm::Align(next.form.alignment), offset);
        access->setOperand(use.operand, byte_offset(b_, parameter(made_.first_stream + k), offset));
        access->dropUBImplyingAttrsAndUnknownMetadata();
        if (auto* load = dyn_cast<llvm::LoadInst>(access)) load->setAlignment(alignment);
        if (auto* store = dyn_cast<llvm::StoreInst>(access)) store->setAlignment(alignment);
        if (auto* call = dyn_cast<CallBase>(access)) {
          call->removeParamAttr(use.operand, llvm::Attribute::Alignment);
          call->addParamAttr(use.operand, llvm::Attribute::getWithAlignment(b_.getContext(), alignment));
        }
      }
    }
  }

  void replace_phis() {
    Value* index = b_.CreateLoad(b_.getInt64Ty(), parameter(made_.first_stream - 1), "index");
    for (const counter& next : parts_.counters)
      replace_and_erase(copy_of(next.phi), next.value_at(b_, index));
    for (const auto [k, phi] : llvm::enumerate(parts_.carried))
      replace_and_erase(copy_of(phi), load_value(b_, phi->getType(), parameter(made_.first_carried + k)));
  }

  bool is_from_outside(const Value* value) const {
    if (const auto* instruction = dyn_cast<Instruction>(value))
      return instruction->getFunction() != made_.function;
    return isa<llvm::Argument>(value) && cast<llvm::Argument>(value)->getParent() != made_.function;
  }

  void load_given() {
    llvm::SetVector<Value*> outside;
    for (Instruction* instruction : all_instructions()) {
      for (Value* operand : instruction->operands()) {
        if (is_from_outside(operand)) outside.insert(operand);
      }
    }
    std::vector<Type*> types;
    for (Value* value : outside) types.push_back(type_in_memory(value->getType()));
    made_.given.assign(outside.begin(), outside.end());
    made_.given_type = llvm::StructType::get(b_.getContext(), types);
    b_.SetInsertPoint(goes_on_->getNextNode());
    for (const auto [k, value] : llvm::enumerate(made_.given)) {
      Value* field =
          b_.CreateStructGEP(made_.given_type, parameter(made_.first_stream - 2), static_cast<unsigned>(k));
      value->replaceUsesWithIf(load_value(b_, value->getType(), field), [&](const llvm::Use& use) {
        return cast<Instruction>(use.getUser())->getFunction() == made_.function;
      });
    }
  }

  const trip_parts& parts_;
  const llvm::Loop& loop_;
  ir_builder b_;
  trip_function made_;
  llvm::ValueToValueMapTy copies_;
  llvm::AllocaInst* goes_on_ = nullptr;
  BasicBlock* end_ = nullptr;
};

}  // namespace

Value* counter::value_at(ir_builder& b, Value* trip) const {
  Value* distance = b.CreateMul(b.CreateZExtOrTrunc(trip, step->getType()), step);
  return start->getType()->isPointerTy() ? b.CreatePtrAdd(start, distance) : b.CreateAdd(start, distance);
}

Type* type_in_memory(Type* type) {
  if (!type->isIntegerTy()) return type;
  return Type::getIntNTy(type->getContext(), std::max(8U, llvm::bit_ceil(type->getIntegerBitWidth())));
}

void store_value(ir_builder& b, Value* value, Value* address) {
  b.CreateStore(b.CreateZExtOrBitCast(value, type_in_memory(value->getType())), address);
}

Value* load_value(ir_builder& b, Type* type, Value* address) {
  return b.CreateTruncOrBitCast(b.CreateLoad(type_in_memory(type), address), type);
}

bool fits_a_local(Type* type) {
  if (type->isPointerTy() || type->isIntegerTy()) return type->getPrimitiveSizeInBits() <= 64;
  return type->isFPOrFPVectorTy() &&
         llvm::is_contained({16U, 32U, 64U}, type->getPrimitiveSizeInBits().getFixedValue());
}

Function* add_function_of_pointers(Module& module, std::size_t parameters, StringRef name) {
  ir_builder b(module.getContext());
  auto* type = llvm::FunctionType::get(b.getInt1Ty(), std::vector<Type*>(parameters, b.getPtrTy()), false);
  return Function::Create(type, Function::InternalLinkage, name, module);
}

trip_function make_trip_function(const trip_parts& parts) { return trip_builder(parts).build(); }

Function* make_combine_function(Module& module, const free_order& order,
                                llvm::ArrayRef<llvm::PHINode*> carried) {
  Function* function = add_function_of_pointers(module, 1 + 2 * carried.size(), "combine");
  ir_builder b(BasicBlock::Create(module.getContext(), "", function));
  const auto place = [&](std::size_t index) { return function->getArg(static_cast<unsigned>(1 + index)); };
  carried_map left;
  carried_map right;
  for (const auto [k, phi] : llvm::enumerate(carried)) {
    left[phi] = load_value(b, phi->getType(), place(k));
    right[phi] = load_value(b, phi->getType(), place(carried.size() + k));
  }
  const carried_map joined = order.combine(b, left, right);
  for (const auto [k, phi] : llvm::enumerate(carried)) store_value(b, joined.at(phi), place(k));
  b.CreateRet(b.getTrue());
  return function;
}

}  // namespace ufunc::tool::rows
