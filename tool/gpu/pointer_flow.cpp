// See pointer_flow.hpp.
#include "pointer_flow.hpp"

namespace ufunc::tool {
namespace {

constexpr std::int64_t pointer_bytes = 8;

target_set shifted(const target_set& targets, std::int64_t bytes) {
  target_set result;
  for (target next : targets) {
    next.offset = next.offset == any_offset || bytes == any_offset ? any_offset : next.offset + bytes;
    result.insert(next);
  }
  return result;
}

bool may_hold_pointer(Type* type) {
  if (type->isAggregateType()) return llvm::any_of(type->subtypes(), may_hold_pointer);
  return type->isPtrOrPtrVectorTy() ||
         (type->isIntOrIntVectorTy() && type->getPrimitiveSizeInBits() >= 8 * pointer_bytes);
}

std::int64_t stored_bytes(const Instruction& instruction, Type* type) {
  return static_cast<std::int64_t>(instruction.getModule()->getDataLayout().getTypeStoreSize(type));
}

}  // namespace

pointer_flow::pointer_flow(region_table& regions, llvm::ArrayRef<Function*> entries,
                           llvm::ArrayRef<site_body> bodies)
    : regions_(regions), functions_(entries.begin(), entries.end()) {
  for (const auto [entry, body] : llvm::zip(entries, bodies)) add_slots(*entry, body);
  while (std::exchange(changed_, false)) {
    for (std::size_t next = 0; next < functions_.size(); ++next) {
      for (Instruction& instruction : llvm::instructions(*functions_[next])) visit(instruction);
    }
  }
}

void pointer_flow::add_slots(Function& entry, const site_body& body) {
  const auto add_elements = [&] {
    return regions_.add(
        {.contents = {{any_offset, {{regions_.unknown(), any_offset}}}}, .has_contents = true});
  };
  for (unsigned k = 0; k < body.slots.size(); ++k) {
    int local = add_elements();
    if (body.slots[k].kind == detail::slot_kind::span)
      local = regions_.add({.contents = {{0, {{local, any_offset}}}}, .has_contents = true});
    targets_[entry.getArg(k + 1)] = {{local}};
  }
}

target_set pointer_flow::targets_of(Value* value) {
  if (isa<llvm::GlobalObject>(value) || isa<llvm::AllocaInst>(value)) return {{regions_.of(*value)}};
  if (isa<llvm::ConstantExpr>(value)) return {{regions_.unknown(), any_offset}};
  return targets_.lookup(value);
}

// A pointer that moves in a loop would have no end of offsets.
void pointer_flow::merge(target_set& into, const target_set& more) {
  constexpr std::ptrdiff_t most_offsets = 8;
  for (target next : more) {
    if (into.contains(next) || into.contains({next.region, any_offset, next.is_loaded})) continue;
    const auto first = into.lower_bound({next.region, any_offset});
    if (std::distance(first, into.lower_bound({next.region + 1, any_offset})) >= most_offsets)
      next.offset = any_offset;
    changed_ |= into.insert(next).second;
  }
}

void pointer_flow::flow_into(Value* value, const target_set& more) {
  if (!more.empty()) merge(targets_[value], more);
}

target_set pointer_flow::loaded_from(const target_set& addresses, std::int64_t bytes) {
  target_set values;
  for (const target address : addresses) {
    for (const auto& [offset, held] : regions_.contents(address.region)) {
      const bool may_meet = offset == any_offset || address.offset == any_offset || bytes == any_offset ||
                            (offset >= address.offset && offset < address.offset + bytes);
      if (may_meet) values.insert(held.begin(), held.end());
    }
  }
  return values;
}

void pointer_flow::store_to(const target_set& addresses, std::int64_t bytes, const target_set& values) {
  constexpr std::int64_t most_bytes = 1024;
  if (values.empty()) return;
  for (const target address : addresses) {
    if (regions_[address.region].what != region::kind::local) continue;
    auto& contents = regions_.contents(address.region);
    if (address.offset == any_offset || bytes == any_offset || bytes > most_bytes) {
      merge(contents[any_offset], values);
      continue;
    }
    for (std::int64_t at = 0; at + pointer_bytes <= bytes; at += pointer_bytes)
      merge(contents[address.offset + at], values);
  }
}

void pointer_flow::visit_copy(llvm::MemTransferInst& copy) {
  const auto* length = dyn_cast<llvm::ConstantInt>(copy.getLength());
  const std::int64_t bytes = length != nullptr ? length->getSExtValue() : any_offset;
  const target_set to = targets_of(copy.getRawDest());
  for (const target from : targets_of(copy.getRawSource())) {
    for (const auto& [offset, held] : std::map(regions_.contents(from.region))) {
      if (offset == any_offset || from.offset == any_offset || bytes == any_offset) {
        store_to(to, bytes, held);
      } else if (offset >= from.offset && offset < from.offset + bytes) {
        store_to(shifted(to, offset - from.offset), pointer_bytes, held);
      }
    }
  }
}

std::vector<Function*> pointer_flow::callees_of(CallBase& call) {
  std::vector<Function*> callees;
  for (const target next : targets_of(call.getCalledOperand())) {
    auto* callee = llvm::dyn_cast_or_null<Function>(regions_[next.region].symbol);
    const bool fits = callee != nullptr && callee->getFunctionType() == call.getFunctionType();
    if (fits && callee->getName() != "__cxa_pure_virtual" && !llvm::is_contained(callees, callee))
      callees.push_back(callee);
  }
  return callees;
}

void pointer_flow::visit_call(CallBase& call) {
  if (auto* copy = dyn_cast<llvm::MemTransferInst>(&call)) return visit_copy(*copy);
  if (isa<llvm::IntrinsicInst>(call) && may_hold_pointer(call.getType())) {
    for (Value* argument : call.args()) flow_into(&call, shifted(targets_of(argument), any_offset));
  }
  for (Function* callee : callees_of(call)) {
    if (callee->isDeclaration()) continue;
    changed_ |= functions_.insert(callee);
    for (llvm::Argument& parameter : callee->args())
      flow_into(&parameter, targets_of(call.getArgOperand(parameter.getArgNo())));
    flow_into(&call, returned_.lookup(callee));
  }
}

void pointer_flow::visit(Instruction& instruction) {
  if (auto* call = dyn_cast<CallBase>(&instruction)) return visit_call(*call);
  if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
    Value* value = store->getValueOperand();
    return store_to(targets_of(store->getPointerOperand()), stored_bytes(*store, value->getType()),
                    targets_of(value));
  }
  if (isa<llvm::ReturnInst>(instruction) && instruction.getNumOperands() == 1) {
    return merge(returned_[instruction.getFunction()], targets_of(instruction.getOperand(0)));
  }
  if (!may_hold_pointer(instruction.getType()) || isa<llvm::AllocaInst>(instruction)) return;
  if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
    return flow_into(
        load, loaded_from(targets_of(load->getPointerOperand()), stored_bytes(*load, load->getType())));
  }
  if (auto* step = dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
    llvm::APInt bytes(64, 0);
    const bool is_constant = step->accumulateConstantOffset(instruction.getModule()->getDataLayout(), bytes);
    return flow_into(step, shifted(targets_of(step->getPointerOperand()),
                                   is_constant ? bytes.getSExtValue() : any_offset));
  }
  const bool moves = isa<llvm::BinaryOperator>(instruction) || isa<llvm::IntToPtrInst>(instruction);
  for (Value* operand : instruction.operands())
    flow_into(&instruction, shifted(targets_of(operand), moves ? any_offset : 0));
  if (isa<llvm::IntToPtrInst>(instruction) && targets_of(&instruction).empty()) {
    flow_into(&instruction, {{regions_.unknown(), any_offset}});
  }
}

}  // namespace ufunc::tool
