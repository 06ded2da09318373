// Each conversion to a pointer moves up through the choices that lead to it, until it meets a load or the
// opposite conversion.
#include "restore_pointers.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool {
namespace {

// When LLVM freezes a span's size, it freezes the whole pair of integers, and the pointer with it. Once the
// callee is inlined, each field can have a freeze of its own.
bool split_freeze(llvm::FreezeInst& whole) {
  auto* pair = dyn_cast<llvm::InsertValueInst>(whole.getOperand(0));
  const auto is_known_field = [&](const llvm::User* user) {
    const auto* field = dyn_cast<llvm::ExtractValueInst>(user);
    return field != nullptr && llvm::FindInsertedValue(pair, field->getIndices()) != nullptr;
  };
  if (pair == nullptr || !llvm::all_of(whole.users(), is_known_field)) return false;
  ir_builder b(&whole);
  llvm::SmallDenseMap<Value*, Value*> frozen;  // all the users of a field must see the same value
  for (llvm::User* user : llvm::to_vector(whole.users())) {
    auto* field = cast<llvm::ExtractValueInst>(user);
    Value* inserted = llvm::FindInsertedValue(pair, field->getIndices());
    if (!frozen.contains(inserted)) frozen[inserted] = b.CreateFreeze(inserted);
    replace_and_erase(field, frozen[inserted]);
  }
  whole.eraseFromParent();
  return true;
}

// A function that nothing in the module calls is a body, whose arguments lead to memory that the runtime has
// filled. A pointer from there is never poison, and a freeze would only hide it from the analyses.
bool drop_freeze_of_given_pointer(llvm::FreezeInst& freeze) {
  Value* frozen = freeze.getOperand(0);
  const auto* bits = dyn_cast<llvm::PtrToIntInst>(frozen);
  const auto* load = dyn_cast<llvm::LoadInst>(bits != nullptr ? bits->getOperand(0) : frozen);
  if (load == nullptr || !load->getType()->isPointerTy() || !freeze.getFunction()->use_empty() ||
      !isa<llvm::Argument>(llvm::getUnderlyingObject(load->getPointerOperand())))
    return false;
  replace_and_erase(&freeze, frozen);
  return true;
}

class pointer_restorer {
 public:
  explicit pointer_restorer(Function& function)
      : b_(function.getContext()), waiting_(all_of_kind<llvm::IntToPtrInst>(function)) {}

  bool run() {
    bool has_changed = false;
    while (!waiting_.empty()) {
      llvm::IntToPtrInst* conversion = waiting_.back();
      waiting_.pop_back();
      auto* bits = dyn_cast<Instruction>(conversion->getOperand(0));
      if (bits == nullptr || !bits->getType()->isIntegerTy(64) || conversion->getType() != b_.getPtrTy())
        continue;
      if (Value* pointer = pointer_in(*bits)) {
        replace_and_erase(conversion, pointer);
        has_changed = true;
      }
    }
    return has_changed;
  }

 private:
  // Null if the integer has some other origin. Its other users get a conversion of the pointer.
  Value* pointer_in(Instruction& bits) {
    if (isa<llvm::PtrToIntInst>(bits))
      return bits.getOperand(0)->getType() == b_.getPtrTy() ? bits.getOperand(0) : nullptr;
    Instruction* pointer = twin_of(bits);
    if (pointer == nullptr) return nullptr;
    pointer->takeName(&bits);
    b_.SetInsertPoint(*pointer->getInsertionPointAfterDef());
    replace_and_erase(&bits, b_.CreatePtrToInt(pointer, bits.getType()));
    return pointer;
  }

  // The same load or choice, of pointers.
  Instruction* twin_of(Instruction& bits) {
    b_.SetInsertPoint(&bits);
    if (auto* load = dyn_cast<llvm::LoadInst>(&bits); load != nullptr && load->isSimple()) {
      llvm::LoadInst* twin = b_.CreateAlignedLoad(b_.getPtrTy(), load->getPointerOperand(), load->getAlign());
      llvm::copyMetadataForLoad(*twin, *load);
      return twin;
    }
    if (isa<llvm::SelectInst>(bits)) {
      Value* chosen = converted(bits.getOperand(1));
      return b_.Insert(llvm::SelectInst::Create(bits.getOperand(0), chosen, converted(bits.getOperand(2))));
    }
    auto* phi = dyn_cast<llvm::PHINode>(&bits);
    // The result of an invoke could not be converted in the block that it comes from.
    if (phi == nullptr || llvm::any_of(phi->incoming_values(), llvm::IsaPred<llvm::InvokeInst>))
      return nullptr;
    llvm::PHINode* twin = b_.CreatePHI(b_.getPtrTy(), phi->getNumIncomingValues());
    llvm::SmallDenseMap<BasicBlock*, Value*> from_block;  // a switch may come here by several of its cases
    for (BasicBlock* block : phi->blocks()) {
      b_.SetInsertPoint(block->getTerminator());
      Value*& incoming = from_block[block];
      if (incoming == nullptr) incoming = converted(phi->getIncomingValueForBlock(block));
      twin->addIncoming(incoming, block);
    }
    return twin;
  }

  Value* converted(Value* bits) {
    Value* pointer = b_.CreateIntToPtr(bits, b_.getPtrTy());
    if (auto* conversion = dyn_cast<llvm::IntToPtrInst>(pointer)) waiting_.push_back(conversion);
    return pointer;
  }

  ir_builder b_;
  std::vector<llvm::IntToPtrInst*> waiting_;
};

}  // namespace

bool restore_pointers(Function& function) {
  bool has_changed = false;
  for (auto* freeze : all_of_kind<llvm::FreezeInst>(function)) has_changed |= split_freeze(*freeze);
  for (auto* freeze : all_of_kind<llvm::FreezeInst>(function))
    has_changed |= drop_freeze_of_given_pointer(*freeze);
  return pointer_restorer(function).run() || has_changed;
}

}  // namespace ufunc::tool
