// See span_uses.hpp.
#include "span_uses.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>

namespace ufunc::tool::rows {
namespace {

// Returns false if the local is used in some other way too.
bool replace_reads(Value& place, std::int64_t offset, llvm::LoadInst* start, llvm::LoadInst* size) {
  bool is_plain = true;
  for (llvm::User* user : llvm::to_vector(place.users())) {
    auto* instruction = cast<Instruction>(user);
    llvm::APInt step(64, 0);
    llvm::LoadInst* const known = offset == 0 ? start : size;
    if (auto* field = dyn_cast<llvm::GEPOperator>(user);
        field != nullptr &&
        field->accumulateConstantOffset(instruction->getModule()->getDataLayout(), step)) {
      is_plain &= replace_reads(*field, offset + step.getSExtValue(), start, size);
    } else if (isa<llvm::LoadInst>(user) && user->getType() == known->getType()) {
      if (user != known) replace_and_erase(instruction, known);
    } else {
      is_plain &= is_annotation(*instruction);
    }
  }
  return is_plain;
}

// What has been noted on an earlier load of the size, if anything.
llvm::MDNode* range_of_size(const Value& local) {
  for (const llvm::User* field : local.users()) {
    for (const llvm::User* user : field->users()) {
      const auto* load = dyn_cast<llvm::LoadInst>(user);
      if (isa<llvm::GEPOperator>(field) && load != nullptr && load->getType()->isIntegerTy(64) &&
          load->hasMetadata(llvm::LLVMContext::MD_range))
        return load->getMetadata(llvm::LLVMContext::MD_range);
    }
  }
  return nullptr;
}

// A distance or a test of alignment cannot be turned back into the pointer.
bool is_only_measured(const Value& number) {
  return llvm::all_of(number.users(), [](const llvm::User* user) {
    const auto* mask = dyn_cast<llvm::ConstantInt>(user->getOperand(user->getNumOperands() - 1));
    const unsigned opcode = llvm::Operator::getOpcode(user);
    if (opcode == Instruction::And) return mask != nullptr && mask->getValue().isIntN(12);
    return opcode == Instruction::Sub || opcode == Instruction::ICmp;
  });
}

bool escapes(Value& start) {
  llvm::SetVector<Value*> pointers;
  pointers.insert(&start);
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (llvm::Use& use : pointers[next]->uses()) {
      auto* user = cast<Instruction>(use.getUser());
      const auto is_this = [&](const memory_use& access) { return access.operand == use.getOperandNo(); };
      if (isa<llvm::GetElementPtrInst, llvm::PHINode, llvm::SelectInst>(user)) {
        pointers.insert(user);
      } else if (!isa<llvm::ICmpInst>(user) && !is_annotation(*user) &&
                 llvm::none_of(memory_uses_of(*user), is_this) &&
                 !(isa<llvm::PtrToIntInst>(user) && is_only_measured(*user))) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace

llvm::SmallVector<memory_use, 2> memory_uses_of(Instruction& instruction) {
  if (llvm::getLoadStorePointerOperand(&instruction) != nullptr) {
    const bool writes = isa<llvm::StoreInst>(instruction);
    return {{&instruction, writes ? 1U : 0U,
             instruction.getModule()->getDataLayout().getTypeStoreSize(llvm::getLoadStoreType(&instruction)),
             llvm::getLoadStoreAlignment(&instruction), writes}};
  }
  auto* call = dyn_cast<llvm::MemIntrinsic>(&instruction);
  if (call == nullptr) return {};
  const auto* length = dyn_cast<llvm::ConstantInt>(call->getLength());
  llvm::SmallVector<memory_use, 2> found;
  for (unsigned side = 0; side < (isa<llvm::MemTransferInst>(call) ? 2 : 1); ++side)
    found.push_back({call, side, length != nullptr ? length->getZExtValue() : 0,
                     call->getParamAlign(side).valueOrOne(), side == 0});
  return found;
}

span_uses::span_uses(Function& entry, const site_body& body)
    : body_(body), starts_(body.slots.size()), sizes_(body.slots.size()) {
  for (const auto [k, form] : llvm::enumerate(body.slots)) {
    if (form.kind != detail::slot_kind::span) continue;
    ir_builder b(&entry.getEntryBlock(), entry.getEntryBlock().begin());
    Value* local = entry.getArg(static_cast<unsigned>(k) + 1);
    starts_[k] = b.CreateLoad(b.getPtrTy(), local, "items");
    sizes_[k] =
        b.CreateLoad(b.getInt64Ty(), byte_offset(b, local, offsetof(detail::span_local, size)), "size");
    sizes_[k]->setMetadata(llvm::LLVMContext::MD_range, range_of_size(*local));
    const bool is_plain = replace_reads(*local, 0, starts_[k], sizes_[k]);
    all_ |= 1U << k;
    if (!form.is_written()) continue;
    written_ |= 1U << k;
    escapes_ |= !is_plain || escapes(*starts_[k]);
  }
}

std::uint32_t span_uses::may_be_in(const Value* pointer) const {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  std::uint32_t spans = 0;
  for (const auto [k, first] : llvm::enumerate(starts_))
    spans |= llvm::is_contained(objects, first) ? 1U << k : 0;
  return spans;
}

int span_uses::is_in(const Value* pointer) const {
  llvm::SmallVector<const Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, 0);
  const auto found = objects.size() == 1 ? llvm::find(starts_, objects[0]) : starts_.end();
  return found != starts_.end() ? static_cast<int>(found - starts_.begin()) : no_span;
}

}  // namespace ufunc::tool::rows
