// See pointer_flow.hpp.
#include "pointer_flow.hpp"

#include "../ir/allocation.hpp"
#include "../stops/stops.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

namespace ufunc::tool {
namespace {

constexpr std::int64_t pointer_bytes = 8;
constexpr std::int64_t anywhere = std::numeric_limits<std::int64_t>::min();
// Of a longer load, store or copy, the words are not told apart.
constexpr std::int64_t most_traced_bytes = 1024;

bool has_pointer(Type* type) {
  return type->isAggregateType() ? llvm::any_of(type->subtypes(), has_pointer) : type->isPtrOrPtrVectorTy();
}

bool may_hold_pointer(Type* type) {
  if (type->isAggregateType()) return llvm::any_of(type->subtypes(), may_hold_pointer);
  return type->isPtrOrPtrVectorTy() ||
         (type->isIntOrIntVectorTy() && type->getScalarSizeInBits() >= 8 * pointer_bytes);
}

std::int64_t stored_bytes(const Instruction& instruction, Type* type) {
  return static_cast<std::int64_t>(instruction.getModule()->getDataLayout().getTypeStoreSize(type));
}

target_set only(int region) {
  target_set one;
  one.add({region});
  return one;
}

target_set shifted(const target_set& targets, std::int64_t bytes) {
  return targets.moved([&](offsets at) { return at.plus(bytes); });
}

target_set scattered(const target_set& targets, std::int64_t stride) {
  return targets.moved([&](offsets at) { return at.plus_any_multiple_of(stride); });
}

// The optimiser reads one of two members by choosing between their offsets.
offsets values_of(Value& index, const llvm::DataLayout& layout) {
  constexpr unsigned most_bits = 24;
  if (const auto* fixed = dyn_cast<llvm::ConstantInt>(&index);
      fixed != nullptr && fixed->getValue().isSignedIntN(most_bits))
    return offsets{}.plus(fixed->getSExtValue());
  if (const auto* choice = dyn_cast<llvm::SelectInst>(&index);
      choice != nullptr && isa<Constant>(choice->getTrueValue()))
    return values_of(*choice->getOperand(1), layout).joined(values_of(*choice->getOperand(2), layout));
  const llvm::KnownBits known = llvm::computeKnownBits(&index, layout);
  const std::int64_t stride = std::int64_t{1} << std::min(known.countMinTrailingZeros(), most_bits);
  if (known.countMaxActiveBits() > most_bits || !known.isNonNegative())
    return offsets{}.plus_any_multiple_of(stride);
  return {0, static_cast<std::int64_t>(known.getMaxValue().getZExtValue()), stride, true};
}

}  // namespace

pointer_flow::pointer_flow(const site_facts& facts, llvm::ArrayRef<Function*> entries, std::uint32_t unstaged)
    : regions_(facts), functions_(entries.begin(), entries.end()) {
  for (const auto [entry, body] : llvm::zip(entries, facts.bodies)) add_slots(*entry, body, unstaged);
  settle();
  // A pointer that was made of bytes or numbers, or that an unknown callee has stored, may lead anywhere.
  for (std::size_t next = 0; next < functions_.size(); ++next) {
    for (Instruction& instruction : llvm::instructions(*functions_[next])) {
      const bool makes_pointer = isa<llvm::LoadInst>(instruction) || isa<llvm::IntToPtrInst>(instruction);
      if (makes_pointer && has_pointer(instruction.getType()) && targets_of(&instruction).empty())
        merge(values_[&instruction], only(regions_.unknown()).unsure());
    }
  }
  settle();
}

void pointer_flow::settle() {
  while (std::exchange(changed_, false)) {
    for (std::size_t next = 0; next < functions_.size(); ++next) {
      llvm::SmallVector<std::pair<const BasicBlock*, const BasicBlock*>> back_edges;
      llvm::FindFunctionBackedges(*functions_[next], back_edges);
      for (const auto& edge : back_edges) loop_heads_.insert(edge.second);
      for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(functions_[next])) {
        for (Instruction& instruction : *block) visit(instruction);
      }
    }
  }
}

void pointer_flow::add_slots(Function& entry, const site_body& body, std::uint32_t unstaged) {
  const target_set in_elements = only(regions_.beyond(no_region));
  values_[entry.getArg(0)].targets = only(region_table::state);
  for (const auto [k, form] : llvm::enumerate(body.slots)) {
    const bool is_span = form.kind == detail::slot_kind::span;
    int local = regions_.add({.what = is_span ? region::kind::span_items : region::kind::local});
    if (form.kind != detail::slot_kind::coordinate && form.is_read())
      contents_[local][anywhere].targets = in_elements;
    if (is_span && form.is_written()) written_spans_ |= 1U << k;
    if (form.is_written()) outputs_.push_back(local);
    if (is_span) {
      operand_of_items_[local] = static_cast<unsigned>(k);
      local = regions_.add({.what = region::kind::span_local,
                            .parent = (unstaged >> k & 1) != 0 ? regions_.beyond(no_region) : local});
    }
    values_[entry.getArg(static_cast<unsigned>(k) + 1)].targets = only(local);
  }
}

target_set pointer_flow::targets_of(Value* value) {
  if (isa<llvm::GlobalObject>(value) || isa<llvm::AllocaInst>(value)) return only(regions_.of(*value));
  if (isa<Constant>(value)) {
    const bool is_address = has_pointer(value->getType()) && !isa<llvm::ConstantData>(value);
    return is_address ? only(regions_.beyond(no_region)) : target_set{};
  }
  const auto found = values_.find(value);
  return found == values_.end() ? target_set{} : found->second.targets;
}

// Offsets that keep changing are in a cycle, and would have no end.
void pointer_flow::merge(cell& into, const target_set& more, bool widens) {
  constexpr int most_changes = 16;
  if (!into.targets.add(more, widens || into.changes > most_changes)) return;
  ++into.changes;
  changed_ = true;
}

target_set pointer_flow::word_at(const target& place, const Instruction& load, bool is_pointer) {
  const region& memory = regions_[place.region];
  if (memory.what == region::kind::span_local)
    return place.at.includes(0) ? only(memory.parent) : target_set{};
  if (!memory.is_own()) return host_.held_at(place, load, is_pointer);
  target_set found;
  for (const auto& [offset, held] : contents_[place.region]) {
    if (offset == anywhere || place.at.includes(offset)) found.add(held.targets);
  }
  return found.unsure();
}

target_set pointer_flow::loaded_by(Instruction& load, Type* type) {
  const target_set places = targets_of(load.getOperand(0));
  const std::int64_t bytes = stored_bytes(load, type);
  target_set found;
  found.is_sure = places.is_sure && bytes == pointer_bytes;
  for (const target& place : places) {
    for (std::int64_t at = 0; at + pointer_bytes <= std::min(bytes, most_traced_bytes); at += pointer_bytes)
      found.add(word_at({place.region, place.at.plus(at)}, load, has_pointer(type)));
  }
  return found;
}

void pointer_flow::store_to(const target_set& places, std::int64_t bytes, const target_set& values) {
  if (values.empty()) return;
  for (const target& place : places) {
    if (!regions_[place.region].is_own()) continue;
    auto& contents = contents_[place.region];
    if (!place.at.is_exact() || bytes > most_traced_bytes) {
      merge(contents[anywhere], values);
      continue;
    }
    for (std::int64_t at = 0; at + pointer_bytes <= bytes; at += pointer_bytes)
      merge(contents[place.at.first + at], values);
  }
}

void pointer_flow::visit_copy(llvm::MemTransferInst& copy) {
  const auto* length = dyn_cast<llvm::ConstantInt>(copy.getLength());
  const bool is_traced = length != nullptr && length->getZExtValue() <= most_traced_bytes;
  const target_set to = targets_of(copy.getRawDest());
  for (const target& from : targets_of(copy.getRawSource())) {
    if (!is_traced) {
      store_to(scattered(to, 1), pointer_bytes,
               word_at({from.region, from.at.plus_any_multiple_of(1)}, copy, false));
      continue;
    }
    for (std::int64_t at = 0; at + pointer_bytes <= length->getSExtValue(); at += pointer_bytes)
      store_to(shifted(to, at), pointer_bytes, word_at({from.region, from.at.plus(at)}, copy, false));
  }
}

std::optional<std::vector<Function*>> pointer_flow::callees_of(CallBase& call) {
  const target_set targets = targets_of(call.getCalledOperand());
  std::vector<Function*> callees;
  for (const target& next : targets) {
    const region& memory = regions_[next.region];
    if (memory.what != region::kind::function && memory.what != region::kind::constant && !memory.is_own())
      return std::nullopt;
    auto* callee = llvm::dyn_cast_or_null<Function>(memory.symbol);
    if (callee != nullptr && callee->getFunctionType() == call.getFunctionType() &&
        callee->getName() != "__cxa_pure_virtual")
      callees.push_back(callee);
  }
  return callees.empty() ? std::nullopt : std::optional(callees);
}

void pointer_flow::visit_call(CallBase& call) {
  if (auto* copy = dyn_cast<llvm::MemTransferInst>(&call)) return visit_copy(*copy);
  if (callee_name(&call) == allocation_marker || gives_fresh_memory(call))
    return merge(values_[&call], only(regions_.of(call)));
  if (callee_name(&call) == array_data_marker) {
    const auto* item_bytes = dyn_cast<llvm::ConstantInt>(call.getArgOperand(1));
    for (const target& place : targets_of(call.getArgOperand(0))) {
      const bool is_described = item_bytes != nullptr && !regions_[place.region].is_own();
      const target_set elements = is_described ? host_.elements_at(place, call, item_bytes->getZExtValue())
                                               : word_at(place, call, true);
      for (const target& next : elements) regions_[next.region].holds_elements = true;
      merge(values_[&call], elements.unsure());
    }
    return;
  }
  if (isa<llvm::IntrinsicInst>(call)) {
    if (!may_hold_pointer(call.getType())) return;
    for (Value* argument : call.args()) merge(values_[&call], scattered(targets_of(argument), 1).unsure());
    return;
  }
  bool is_known = true;
  for (const target& next : targets_of(call.getCalledOperand())) {
    auto* callee = llvm::dyn_cast_or_null<Function>(regions_[next.region].symbol);
    is_known &= callee != nullptr && !callee->isDeclaration();
    if (callee == nullptr || callee->isDeclaration() || callee->getFunctionType() != call.getFunctionType())
      continue;
    changed_ |= functions_.insert(callee);
    for (llvm::Argument& parameter : callee->args()) {
      const target_set given = targets_of(call.getArgOperand(parameter.getArgNo()));
      if (may_hold_pointer(parameter.getType())) merge(values_[&parameter], given);
    }
    if (may_hold_pointer(call.getType())) merge(values_[&call], returned_[callee].targets);
  }
  if (!is_known && has_pointer(call.getType())) merge(values_[&call], only(regions_.unknown()).unsure());
}

void pointer_flow::visit_step(llvm::GetElementPtrInst& step) {
  const llvm::DataLayout& layout = step.getModule()->getDataLayout();
  target_set moved = targets_of(step.getPointerOperand());
  if (isa<llvm::ConstantData>(step.getPointerOperand())) moved = only(regions_.unknown()).unsure();
  scaled_indices indices;
  llvm::APInt bytes(64, 0);
  if (step.getType()->isVectorTy() || !step.collectOffset(layout, 64, indices, bytes))
    moved = scattered(moved, 1);
  moved = shifted(moved, bytes.getSExtValue());
  for (const auto& [index, scale] : indices) {
    const offsets added = values_of(*index, layout).times(scale.getSExtValue());
    moved = moved.moved([&](offsets at) { return at.plus(added); });
  }
  merge(values_[&step], moved);
}

// An address stays one when something is added to it or its spare bits are changed.
void pointer_flow::visit_arithmetic(Instruction& instruction) {
  const unsigned opcode = instruction.getOpcode();
  const bool keeps_address =
      opcode == Instruction::Add || opcode == Instruction::Sub || instruction.isBitwiseLogicOp();
  const bool is_difference = opcode == Instruction::Sub && isa<llvm::PtrToIntInst>(instruction.getOperand(1));
  if (!keeps_address || is_difference) return;
  for (Value* operand : instruction.operands()) {
    const target_set moved = scattered(targets_of(operand), 1).unsure();
    if (!moved.empty()) merge(values_[&instruction], moved);
  }
}

void pointer_flow::visit(Instruction& instruction) {
  if (auto* call = dyn_cast<CallBase>(&instruction)) return visit_call(*call);
  if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
    Value* value = store->getValueOperand();
    if (!may_hold_pointer(value->getType())) return;
    return store_to(targets_of(store->getPointerOperand()), stored_bytes(*store, value->getType()),
                    targets_of(value));
  }
  if (isa<llvm::ReturnInst>(instruction) && instruction.getNumOperands() == 1)
    return merge(returned_[instruction.getFunction()], targets_of(instruction.getOperand(0)));
  if (!may_hold_pointer(instruction.getType()) || isa<llvm::AllocaInst>(instruction)) return;
  if (auto* step = dyn_cast<llvm::GetElementPtrInst>(&instruction)) return visit_step(*step);
  if (isa<llvm::BinaryOperator>(instruction)) return visit_arithmetic(instruction);
  target_set found;
  if (isa<llvm::LoadInst>(instruction)) {
    found = loaded_by(instruction, instruction.getType());
  } else if (Value* address = address_written_by(instruction)) {
    Value* value = instruction.getOperand(instruction.getNumOperands() - 1);
    store_to(targets_of(address), pointer_bytes, targets_of(value));
    found = loaded_by(instruction, value->getType()).unsure();
  } else {
    for (Value* operand : instruction.operands()) found.add(targets_of(operand));
  }
  found.is_sure &= !isa<llvm::IntToPtrInst>(instruction);
  if (found.empty() && !has_pointer(instruction.getType())) return;
  merge(values_[&instruction], found,
        isa<llvm::PHINode>(instruction) && loop_heads_.contains(instruction.getParent()));
}

std::uint32_t pointer_flow::observed_spans() {
  if (operand_of_items_.empty()) return 0;
  const auto spans_in = [&](const target_set& targets) {
    std::uint32_t bits = 0;
    for (const target& next : targets) {
      if (operand_of_items_.contains(next.region)) bits |= 1U << operand_of_items_[next.region];
    }
    return bits;
  };
  const auto is_hosts = [&](const target& next) { return !regions_[next.region].is_own(); };
  std::uint32_t observed = 0;
  for (const int output : outputs_) {
    for (const auto& [offset, held] : contents_[output]) observed |= spans_in(held.targets);
  }
  for (Function* function : functions_) {
    for (Instruction& instruction : llvm::instructions(*function)) {
      if (!isa<llvm::ICmpInst>(instruction) && instruction.getOpcode() != Instruction::Sub) continue;
      const target_set left = targets_of(instruction.getOperand(0));
      const target_set right = targets_of(instruction.getOperand(1));
      // A written span shares no memory with another span, wherever the two lie. Nor is it told apart from
      // the host's memory where both sides may be either, as in a loop over one or the other.
      const std::uint32_t spans = spans_in(left) | spans_in(right);
      const std::uint32_t common = spans_in(left) & spans_in(right);
      if (spans_in(left) != 0 && spans_in(right) != 0 && common == 0 && (spans & written_spans_) == 0)
        observed |= spans;
      if (llvm::any_of(right, is_hosts)) observed |= spans_in(left) & ~(common & written_spans_);
      if (llvm::any_of(left, is_hosts)) observed |= spans_in(right) & ~(common & written_spans_);
    }
  }
  return observed;
}

}  // namespace ufunc::tool
