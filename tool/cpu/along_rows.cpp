// See along_rows.hpp.
#include "along_rows.hpp"

#include "../ir/passes.hpp"
#include "../rows/prepare_loops.hpp"
#include "../rows/split_loops.hpp"
#include "linearise.hpp"
#include "move_words.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace ufunc::tool::cpu {
namespace {

using rows::loop_order;
using rows::split_loop;

bool writes_parameter(Function& function, std::size_t index) {
  return llvm::any_of(llvm::instructions(function), [&](Instruction& next) {
    return llvm::any_of(rows::memory_uses_of(next), [&](const rows::memory_use& use) {
      return use.writes &&
             llvm::getUnderlyingObject(use.address()) == function.getArg(static_cast<unsigned>(index));
    });
  });
}

bool follows_other_pointers(Function& entry, const rows::span_uses& spans) {
  const auto is_known = [&](const rows::memory_use& use) {
    llvm::SmallVector<const Value*> objects;
    llvm::getUnderlyingObjects(use.address(), objects, nullptr, 0);
    return llvm::all_of(objects, [&](const Value* object) {
      const auto* global = dyn_cast<GlobalVariable>(object);
      return isa<llvm::Argument, llvm::AllocaInst>(object) || spans.may_be_in(object) != 0 ||
             (global != nullptr && global->isConstant());
    });
  };
  return llvm::any_of(llvm::instructions(entry), [&](Instruction& next) {
    const auto uses = rows::memory_uses_of(next);
    return uses.empty() ? next.mayReadOrWriteMemory() && !is_annotation(next) : !llvm::all_of(uses, is_known);
  });
}

// One of a loop's functions, ready for vectors.
struct lanes_of {
  lane_function lane;
  std::optional<lane_analysis> analysis;

  bool prepare(Function& function, std::vector<detail::slot> slots) {
    const auto made = make_lane_function(function, {std::move(slots)});
    if (!std::holds_alternative<lane_function>(made)) return false;
    analysis.emplace(lane = std::get<lane_function>(made));
    return true;
  }
};

// The vector code for one run of a loop. Each step takes a group of trips; the last may have idle lanes.
class group_loop {
 public:
  group_loop(ir_builder& builder, const split_loop& loop, rows::loop_values& values, const lanes_of& trips,
             const instruction_set& set, const vector_form& form)
      : b_(builder),
        function_(*builder.GetInsertBlock()->getParent()),
        loop_(loop),
        values_(values),
        trips_(trips),
        set_(set),
        form_(form),
        lanes_(form.lanes),
        is_ordered_(loop.order == loop_order::in_order) {}

  // `fetches_next_row` is for a loop whose own row is in the cache already. Returns the number of trips that
  // are done.
  Value* emit(const lanes_of& combine, bool fetches_next_row) {
    make_variables();
    BasicBlock* head = add_block();
    BasicBlock* end = add_block();
    b_.CreateBr(head);
    b_.SetInsertPoint(head);
    first_ = read(done_);
    Value* left = b_.CreateSub(values_.count, first_);
    is_whole_ = b_.CreateICmpUGE(left, b_.getInt64(lanes_));
    active_ =
        b_.CreateICmpSLT(lane_numbers(), b_.CreateVectorSplat(lanes_, b_.CreateTrunc(left, b_.getInt32Ty())));

    std::vector<Value*> arguments =
        whole_or_not([&](Value* active) { return load_group(active, fetches_next_row); });
    arguments.insert(arguments.begin(), values_.given);
    for (llvm::AllocaInst* variable : carried_) {
      if (!is_ordered_) arguments.push_back(read(variable));
      if (is_ordered_) arguments.push_back(llvm::PoisonValue::get(words_of(variable->getAllocatedType())));
    }
    group_results results = run(trips_, arguments, end);
    BasicBlock* goes_on = add_block();
    b_.CreateCondBr(loop_.can_leave ? cast<Value>(b_.CreateAndReduce(results.stored)) : b_.getTrue(), goes_on,
                    end);
    b_.SetInsertPoint(goes_on);
    whole_or_not([&](Value* active) { return store_group(results, active), std::vector<Value*>(); });

    Value* next = b_.CreateAdd(first_, b_.CreateSelect(is_whole_, b_.getInt64(lanes_), left));
    if (is_ordered_) carry_in_order(next, end);
    b_.CreateStore(next, done_);
    b_.CreateCondBr(b_.CreateICmpULT(next, values_.count), head, end);
    b_.SetInsertPoint(end);
    settle_carried(combine);
    return read(done_);
  }

 private:
  BasicBlock* add_block() { return BasicBlock::Create(b_.getContext(), "", &function_); }
  Value* read(llvm::AllocaInst* variable) { return b_.CreateLoad(variable->getAllocatedType(), variable); }
  llvm::AllocaInst* variable_with(Value* value) {
    llvm::AllocaInst* variable = make_local(function_, value->getType());
    b_.CreateStore(value, variable);
    return variable;
  }
  Type* words_of(Type* scalar) const {
    return llvm::FixedVectorType::get(
        b_.getIntNTy(static_cast<unsigned>(function_.getParent()->getDataLayout().getTypeSizeInBits(scalar))),
        lanes_);
  }
  Value* lane_numbers() { return b_.CreateStepVector(words_of(b_.getInt32Ty())); }
  std::size_t first_term() const { return 1 + loop_.streams.size(); }

  void make_variables() {
    done_ = variable_with(b_.getInt64(0));
    for (const auto [initial, neutral] : llvm::zip(values_.carried, values_.neutral)) {
      Type* word = words_of(initial->getType())->getScalarType();
      carried_.push_back(variable_with(
          is_ordered_
              ? initial
              : b_.CreateInsertElement(b_.CreateVectorSplat(lanes_, b_.CreateBitOrPointerCast(neutral, word)),
                                       b_.CreateBitOrPointerCast(initial, word), std::uint64_t{0})));
    }
    for (Type* term : loop_.term_types) terms_.push_back(make_local(function_, words_of(term), 64));
  }

  // Emits the code twice: with null for a whole group, and with the active lanes for the last one.
  std::vector<Value*> whole_or_not(llvm::function_ref<std::vector<Value*>(Value*)> emit_code) {
    const std::array ways{add_block(), add_block()};
    BasicBlock* after = add_block();
    b_.CreateCondBr(is_whole_, ways[0], ways[1]);
    std::array<std::vector<Value*>, 2> made;
    for (std::size_t side = 0; side < ways.size(); ++side) {
      b_.SetInsertPoint(ways[side]);
      made[side] = emit_code(side == 0 ? nullptr : active_);
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
    std::vector<Value*> joined;
    for (const auto [whole, last] : llvm::zip(made[0], made[1])) {
      llvm::PHINode* either = b_.CreatePHI(whole->getType(), 2);
      either->addIncoming(whole, ways[0]);
      either->addIncoming(last, ways[1]);
      joined.push_back(either);
    }
    return joined;
  }

  Value* item_of(std::size_t stream, Value* trip) {
    const rows::stream& own = loop_.streams[stream];
    const std::uint64_t bytes = own.form.item_bytes;
    return b_.CreatePtrAdd(values_.starts[stream],
                           b_.CreateMul(trip, b_.getInt64(own.is_backward ? -bytes : bytes)));
  }
  Value* group_of(std::size_t stream) {
    return item_of(stream,
                   b_.CreateAdd(first_, b_.getInt64(loop_.streams[stream].is_backward ? lanes_ - 1 : 0)));
  }
  Value* in_memory_order(std::size_t stream, Value* vector) {
    return vector != nullptr && loop_.streams[stream].is_backward ? b_.CreateVectorReverse(vector) : vector;
  }

  std::vector<Value*> load_group(Value* active, bool fetches_next_row) {
    Value* numbers = active != nullptr ? b_.CreateSelect(active, lane_numbers(),
                                                         Constant::getNullValue(lane_numbers()->getType()))
                                       : lane_numbers();
    std::vector<Value*> words{b_.CreateZExt(
        b_.CreateAdd(b_.CreateVectorSplat(lanes_, b_.CreateTrunc(first_, b_.getInt32Ty())), numbers),
        words_of(b_.getInt64Ty()))};
    for (const auto [k, next] : llvm::enumerate(loop_.streams)) {
      const local_words& local = trips_.lane.locals[1 + k];
      if (!next.is_backward) {
        constexpr std::uint64_t longest_fetched_row = 1 << 16;
        Value* is_short =
            b_.CreateICmpULE(values_.count, b_.getInt64(longest_fetched_row / next.form.item_bytes));
        Value* ahead =
            fetches_next_row ? b_.CreateSelect(is_short, values_.count, b_.getInt64(0)) : b_.getInt64(0);
        prefetch(b_, item_of(k, b_.CreateAdd(first_, ahead)), lanes_ * next.form.item_bytes,
                 loop_.streams.size());
      }
      if (!local.is_read) continue;
      for (Value* word : load_words(b_, group_of(k), local, lanes_, in_memory_order(k, active),
                                    next.is_backward ? lanes_ - 1 : 0))
        words.push_back(in_memory_order(k, word));
    }
    return words;
  }

  // If a lane gives up, the loop itself goes on from this group.
  group_results run(const lanes_of& function, llvm::ArrayRef<Value*> arguments, BasicBlock* end) {
    ir_builder giving_up(add_block());
    giving_up.CreatePHI(b_.getIntNTy(lanes_), 1);
    end != nullptr ? cast<Value>(giving_up.CreateBr(end)) : giving_up.CreateUnreachable();
    group_results results =
        linearise(b_, *function.analysis, set_, form_, arguments, giving_up.GetInsertBlock());
    if (llvm::pred_empty(giving_up.GetInsertBlock())) giving_up.GetInsertBlock()->eraseFromParent();
    return results;
  }

  void store_group(group_results& results, Value* active) {
    for (std::size_t k = 0; k < loop_.streams.size(); ++k) {
      const local_words& local = trips_.lane.locals[1 + k];
      std::vector<Value*> words;
      for (unsigned word = 0; local.is_written && word < local.count; ++word)
        words.push_back(in_memory_order(k, results.words[{1 + k, word}]));
      if (local.is_written) store_words(b_, group_of(k), words, lanes_, in_memory_order(k, active));
    }
    for (const auto [k, variable] : llvm::enumerate(is_ordered_ ? terms_ : carried_)) {
      Value* value = results.words[{first_term() + k, 0}];
      b_.CreateStore(
          active == nullptr || is_ordered_ ? value : b_.CreateSelect(active, value, read(variable)),
          variable);
    }
  }

  // `done_` counts the trips, since the carry may leave at any of them.
  void carry_in_order(Value* end_of_group, BasicBlock* end) {
    BasicBlock* head = add_block();
    BasicBlock* next = add_block();
    BasicBlock* after = add_block();
    b_.CreateBr(head);
    b_.SetInsertPoint(head);
    Value* trip = read(done_);
    std::vector<Value*> arguments{values_.given, done_};
    for (std::size_t k = 0; k < loop_.streams.size(); ++k) arguments.push_back(item_of(k, trip));
    for (const auto [room, type] : llvm::zip(terms_, loop_.term_types))
      arguments.push_back(b_.CreateGEP(type, room, b_.CreateSub(trip, first_)));
    llvm::append_range(arguments, carried_);
    b_.CreateCondBr(b_.CreateCall(loop_.carry, arguments), next, end);
    b_.SetInsertPoint(next);
    Value* following = b_.CreateNSWAdd(trip, b_.getInt64(1));
    b_.CreateStore(following, done_);
    b_.CreateCondBr(b_.CreateICmpEQ(following, end_of_group), after, head);
    b_.SetInsertPoint(after);
  }

  void settle_carried(const lanes_of& combine) {
    std::vector<Value*> own;
    for (llvm::AllocaInst* variable : carried_) own.push_back(read(variable));
    for (unsigned apart = lanes_ / 2; loop_.combine != nullptr && apart > 0; apart /= 2) {
      std::vector<int> partners;
      for (unsigned lane = 0; lane < lanes_; ++lane) partners.push_back(static_cast<int>(lane ^ apart));
      std::vector<Value*> arguments{values_.given};
      llvm::append_range(arguments, own);
      for (Value* vector : own) arguments.push_back(b_.CreateShuffleVector(vector, partners));
      group_results joined = run(combine, arguments, nullptr);
      for (const auto [k, vector] : llvm::enumerate(own)) vector = joined.words[{k, 0}];
    }
    for (const auto [value, last] : llvm::zip(values_.carried, own))
      value = is_ordered_ ? last
                          : b_.CreateBitOrPointerCast(b_.CreateExtractElement(last, std::uint64_t{0}),
                                                      value->getType());
  }

  ir_builder& b_;
  Function& function_;
  const split_loop& loop_;
  rows::loop_values& values_;
  const lanes_of& trips_;
  const instruction_set& set_;
  const vector_form& form_;
  unsigned lanes_;
  bool is_ordered_;
  llvm::AllocaInst* done_ = nullptr;
  std::vector<llvm::AllocaInst*> carried_;  // vectors, unless the order is kept
  std::vector<llvm::AllocaInst*> terms_;
  Value* first_ = nullptr;  // of the group's trips
  Value* is_whole_ = nullptr;
  Value* active_ = nullptr;
};

class lanes_target final : public rows::loop_target {
 public:
  lanes_target(const llvm::DataLayout& layout, const instruction_set& set) : layout_(layout), set_(set) {}

  // The carries that keep their order, which are still calls.
  std::vector<Function*> carries;
  int loop_count = 0;

 private:
  bool has_state() const override { return false; }
  bool is_table(const Value* /*address*/) const override { return true; }

  detail::slot slot_of(Type* type, detail::slot_use use) const {
    const auto bytes = static_cast<std::uint32_t>(layout_.getTypeAllocSize(type));
    return {.use = use, .item_bytes = bytes, .alignment = bytes};
  }

  bool accepts(const split_loop& loop) override {
    using detail::slot_use;
    const bool is_ordered = loop.order == loop_order::in_order;
    // The terms' writes would be made for trips that the carry never comes to.
    if (loop.order == loop_order::alone ||
        (is_ordered && (loop.terms == nullptr || (loop.can_leave && loop.writes_spans))))
      return false;
    Function& spread = is_ordered ? *loop.terms : *loop.carry;
    std::vector slots{detail::slot_for<std::int64_t>(slot_use::read)};
    for (const rows::stream& next : loop.streams) {
      detail::slot& form = slots.emplace_back(next.form);
      if (is_ordered) form.use = writes_parameter(spread, slots.size()) ? slot_use::update : slot_use::read;
    }
    for (Type* type : loop.term_types) slots.push_back(slot_of(type, slot_use::write));
    std::vector<detail::slot> both;
    for (Type* type : loop.carried_types)
      slots.push_back(both.emplace_back(slot_of(type, is_ordered ? slot_use::read : slot_use::update)));
    for (Type* type : loop.carried_types) both.push_back(slot_of(type, slot_use::read));
    if (!trips_.prepare(spread, slots) || (loop.combine != nullptr && !combine_.prepare(*loop.combine, both)))
      return false;
    form_ = trips_.analysis->form_for(set_);
    // One trip after another, each would also wait for the carried value.
    trip_cycles_ = trips_.analysis->scalar_path_cycles() + (loop.combine != nullptr ? 2.0F : 0);
    return form_.beats(trip_cycles_ - (is_ordered ? 1 : 0));
  }

  // A group costs the same however many of its lanes are active, and combining them costs some more.
  std::uint64_t least_count(const split_loop& loop) const override {
    const float cycles = 10 + static_cast<float>(form_.lanes) * form_.cycles +
                         (loop.combine != nullptr ? 15 * static_cast<float>(loop.carried_types.size()) : 0);
    return static_cast<std::uint64_t>(std::clamp(cycles / (trip_cycles_ + 1), 2.0F, 32.0F));
  }

  Value* emit(ir_builder& b, const split_loop& loop, rows::loop_values& values) override {
    if (loop.order == loop_order::in_order) carries.push_back(loop.carry);
    return group_loop(b, loop, values, trips_, set_, form_)
        .emit(combine_, loop_count++ > 0 && !loop.is_nested);
  }

  const llvm::DataLayout& layout_;
  const instruction_set& set_;
  lanes_of trips_;
  lanes_of combine_;
  vector_form form_;
  float trip_cycles_ = 0;
};

}  // namespace

Function* make_rows_entry(Function& entry, const site_facts& facts, const instruction_set& set,
                          bool are_outputs_protected) {
  constexpr unsigned most_instructions = 4000;
  if (entry.getInstructionCount() > most_instructions || function_analyses(entry).loops.empty())
    return nullptr;
  llvm::ValueToValueMapTy copies;
  Function* copy = llvm::CloneFunction(&entry, copies);
  copy->setLinkage(Function::InternalLinkage);
  const rows::span_uses spans(*copy, facts.bodies.front());
  if (spans.written_span_escapes() ||
      (spans.written() != 0 && !are_outputs_protected && follows_other_pointers(*copy, spans)))
    return nullptr;
  rows::prepare_loops(*copy, facts.bodies.front());
  lanes_target target(entry.getParent()->getDataLayout(), set);
  rows::split_loops(*copy, facts, target);
  for (auto* call : all_of_kind<CallBase>(*copy)) {
    llvm::InlineFunctionInfo inlined;
    if (llvm::is_contained(target.carries, call->getCalledFunction())) llvm::InlineFunction(*call, inlined);
  }
  return target.loop_count > 0 ? copy : nullptr;
}

}  // namespace ufunc::tool::cpu
