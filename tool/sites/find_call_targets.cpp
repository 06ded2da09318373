// See find_call_targets.hpp.
#include "find_call_targets.hpp"

#include "site_module.hpp"

#include <llvm/Analysis/TypeMetadataUtils.h>

namespace ufunc::tool {
namespace {

// The load of a virtual table's pointer has its class in this metadata.
constexpr const char* class_metadata = "ufunc.class";

void note_address_uses(const Value& address, address_uses& uses) {
  for (const llvm::Use& use : address.uses()) {
    const llvm::User* user = use.getUser();
    if (const auto* variable = dyn_cast<GlobalVariable>(user)) {
      const bool is_table = variable->hasMetadata(llvm::LLVMContext::MD_type);
      uses.in_virtual_table |= is_table;
      uses.elsewhere |= !is_table && !variable->getName().starts_with("llvm.");
    } else if (const auto* call = dyn_cast<CallBase>(user)) {
      // The C++ runtime is given destructors, which it never hands back.
      uses.elsewhere |= !call->isCallee(&use) && !callee_name(call).starts_with("__cxa_");
    } else if (isa<Constant>(user) && !isa<Function>(user)) {
      note_address_uses(*user, uses);
    } else {
      uses.elsewhere |= isa<Instruction>(user);
    }
  }
}

// In the Itanium ABI such a pointer holds either an offset in the virtual table or a function's address.
bool is_through_member_pointer(const CallBase& call) {
  const auto* choice = dyn_cast<llvm::PHINode>(call.getCalledOperand());
  return choice != nullptr && llvm::any_of(choice->incoming_values(),
                                           [](const Value* way) { return isa<llvm::IntToPtrInst>(way); });
}

// All pointers have one type in the IR, but a reference's attributes give the size of what it refers to.
bool has_same_references(const CallBase& call, const Function& function, bool may_differ_in_this) {
  const unsigned this_index = function.hasParamAttribute(0, llvm::Attribute::StructRet) ? 1 : 0;
  for (unsigned index = 0; index < function.arg_size(); ++index) {
    const std::uint64_t given = call.getAttributes().getParamDereferenceableBytes(index);
    const std::uint64_t taken = function.getParamDereferenceableBytes(index);
    if (given != taken && !(may_differ_in_this && index == this_index)) return false;
  }
  return true;
}

}  // namespace

address_uses address_uses_of(const Function& function) {
  address_uses uses;
  note_address_uses(function, uses);
  return uses;
}

std::vector<CallBase*> calls_to_guess(Function& function) {
  std::vector<CallBase*> calls = indirect_calls_in(function);
  if (calls.empty() || function.getName().contains("_Sp_counted_base")) return {};
  const block_set returning = returning_blocks(function);
  std::erase_if(calls, [&](const CallBase* call) { return !returning.contains(call->getParent()); });
  return calls;
}

std::pair<llvm::Metadata*, std::int64_t> virtual_slot_of(const CallBase& call) {
  const auto* load = dyn_cast<llvm::LoadInst>(call.getCalledOperand());
  if (load == nullptr) return {};
  llvm::APInt offset(64, 0);
  const auto* table = dyn_cast<Instruction>(
      load->getPointerOperand()->stripAndAccumulateConstantOffsets(call.getDataLayout(), offset, true));
  const llvm::MDNode* label = table != nullptr ? table->getMetadata(class_metadata) : nullptr;
  return {label != nullptr ? label->getOperand(0).get() : nullptr, offset.getSExtValue()};
}

call_target_finder::call_target_finder(Module& file) : file_(file) {
  for (const char* name : {"llvm.public.type.test", "llvm.type.test"}) {
    Function* test = file.getFunction(name);
    if (test == nullptr) continue;
    for (llvm::User* user : llvm::make_early_inc_range(test->users())) {
      auto* call = cast<CallBase>(user);
      if (!llvm::all_of(call->users(), [](const Value* next) { return isa<llvm::AssumeInst>(next); }))
        continue;
      if (auto* table = dyn_cast<Instruction>(call->getArgOperand(0))) {
        llvm::Metadata* class_id = cast<llvm::MetadataAsValue>(call->getArgOperand(1))->getMetadata();
        table->setMetadata(class_metadata, llvm::MDNode::get(file.getContext(), class_id));
      }
      while (!call->use_empty()) call->user_back()->eraseFromParent();
      call->eraseFromParent();
    }
  }
}

call_targets call_target_finder::targets_of(CallBase& call) {
  if (const auto [class_id, slot_offset] = virtual_slot_of(call); class_id != nullptr)
    return overriders(class_id, slot_offset, call);
  list_functions();
  const bool is_member = is_through_member_pointer(call);
  call_targets found;
  for (const std::vector<Function*>* functions : {&pointed_to_, &only_virtual_}) {
    for (const Function* function : *functions) {
      if (function->getFunctionType() == call.getFunctionType() &&
          has_same_references(call, *function, is_member))
        found.targets.push_back({function->getName().str(), {}});
    }
    if (!is_member) break;
  }
  return found;
}

call_targets call_target_finder::overriders(llvm::Metadata* class_id, std::int64_t slot_offset,
                                            const CallBase& call) const {
  call_targets found{.is_virtual = true, .slot_offset = slot_offset, .targets = {}};
  for (GlobalVariable& table : file_.globals()) {
    for (const llvm::MDNode* next : class_labels_of(table)) {
      if (next->getOperand(1) != class_id || !table.hasInitializer()) continue;
      const std::int64_t address_point =
          llvm::mdconst::extract<llvm::ConstantInt>(next->getOperand(0))->getSExtValue();
      const Function* function = llvm::getFunctionAtVTableOffset(
                                     &table, static_cast<std::uint64_t>(address_point + slot_offset), file_)
                                     .first;
      if (function != nullptr && function->getFunctionType() == call.getFunctionType())
        found.targets.push_back({function->getName().str(), table.getName().str(), address_point});
    }
  }
  return found;
}

void call_target_finder::list_functions() {
  if (std::exchange(has_listed_, true)) return;
  for (Function& function : file_) {
    if (is_ufunc_detail(function.getName())) continue;
    const address_uses uses = address_uses_of(function);
    if (uses.elsewhere || uses.in_virtual_table)
      (uses.elsewhere ? pointed_to_ : only_virtual_).push_back(&function);
  }
}

}  // namespace ufunc::tool
