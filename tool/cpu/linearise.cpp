// The lanes of a vector cannot branch apart, so the lineariser lays the function's basic blocks end to end,
// in an order in which each follows all that lead to it, and runs each under a mask of the lanes that have
// arrived there. A branch divides its block's mask between its two successors. A phi becomes a variable, into
// which each edge blends the values of its own lanes. A loop remains a loop, and repeats while any lane comes
// back to its header. For example, `while (x > 1) x /= 2;` on four lanes goes like this:
//
//   x at the header   mask at the header   go round again   leave, and blend x into the result
//   8   1   2   4     1 1 1 1              1 0 1 1          0 1 0 0
//   4   -   1   2     1 0 1 1              1 0 0 1          0 0 1 0
//   2   -   -   1     1 0 0 1              1 0 0 0          0 0 0 1
//   1   -   -   -     1 0 0 0              0 0 0 0          1 0 0 0
//
// A branch or a loop whose condition is the same in all lanes needs no new mask. A block that is costly, or
// that is not safe to run for no lane, is skipped when its mask is empty. Masks, phis and values that leave
// their block are kept in variables, which SROA then turns into registers.
#include "linearise.hpp"

#include "../ir/passes.hpp"
#include "lane_obstacles.hpp"
#include "vector_math.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool::cpu {
namespace {

// Testing a mask costs about this much, so a cheaper block is run even for no lane.
constexpr float cost_worth_skipping = 12;

class lineariser {
 public:
  lineariser(ir_builder& builder, const lane_analysis& analysis, const instruction_set& set,
             const vector_form& form, llvm::ArrayRef<Value*> arguments, BasicBlock* give_up)
      : b_(builder),
        analysis_(analysis),
        loops_(analysis.loops()),
        function_(*builder.GetInsertBlock()->getParent()),
        masks_(builder, form),
        widener_(builder, analysis, set, form, [this](Value* value) { return value_of(value); }),
        arguments_(arguments),
        give_up_(give_up),
        left_(cast<llvm::PHINode>(&give_up->front())) {
    llvm::append_range(order_, llvm::ReversePostOrderTraversal<Function*>(analysis.lane().function));
  }

  group_results run() {
    full_blocks_.insert(order_.front());
    prepare_to_undo();
    const llvm::DebugLoc line = b_.getCurrentDebugLocation();
    emit_trip(nullptr);
    b_.SetCurrentDebugLocation(line);
    emit_undoing();
    return results_;
  }

 private:
  using variables = llvm::SmallVector<llvm::AllocaInst*, 1>;

  // When lanes give up, scalar code runs the whole group again. So the writes of a for_each are undone first.
  // What is kept for a write that no such place follows is never used, and falls away.
  struct overwritten {
    llvm::AllocaInst* mask;
    llvm::AllocaInst* addresses;
    llvm::AllocaInst* values;
  };

  void prepare_to_undo() {
    for (BasicBlock* block : order_) {
      for (Instruction& store : *block) {
        if (!is_shared_store(store) || loops_.getLoopFor(block) != nullptr) continue;
        const auto unset = [&](Type* scalar) {
          llvm::AllocaInst* variable = make_local(function_, widener_.vector_of(scalar));
          b_.CreateStore(Constant::getNullValue(variable->getAllocatedType()), variable);
          return variable;
        };
        overwritten_[&store] = {unset(b_.getInt1Ty()), unset(b_.getPtrTy()),
                                unset(store.getOperand(0)->getType())};
      }
    }
  }

  void keep_overwritten(Instruction& store, Value* mask) {
    const overwritten& kept = overwritten_[&store];
    b_.CreateStore(masks_.as_conditions(mask), kept.mask);
    b_.CreateStore(widener_.addresses(store), kept.addresses);
    b_.CreateStore(widener_.load(store, mask), kept.values);
  }

  void emit_undoing() {
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    b_.SetInsertPoint(give_up_);
    for (const auto& [store, kept] : llvm::reverse(overwritten_))
      b_.CreateMaskedScatter(read(kept.values), read(kept.addresses), llvm::getLoadStoreAlignment(store),
                             read(kept.mask));
  }

  variables make_variables(const Value& value) {
    variables made;
    if (!analysis_.varies(&value)) return {make_local(function_, value.getType())};
    for (Type* scalar : scalar_types(value.getType()))
      made.push_back(make_local(function_, widener_.vector_of(scalar)));
    return made;
  }
  Value* read(llvm::AllocaInst* variable) { return b_.CreateLoad(variable->getAllocatedType(), variable); }
  wide_value read(const variables& held) {
    return llvm::map_to_vector<1>(held, [&](auto* variable) { return read(variable); });
  }
  void write(const variables& held, const wide_value& values) {
    for (const auto [variable, value] : llvm::zip(held, values)) b_.CreateStore(value, variable);
  }
  // The variables start each trip as poison. If they did not, a trip that skips their block would leave the
  // previous trip's values in them, and those would hold registers all round the loop.
  variables make_unset(const Value& value) {
    variables made = make_variables(value);
    for (llvm::AllocaInst* variable : made)
      b_.CreateStore(llvm::PoisonValue::get(variable->getAllocatedType()), variable);
    return made;
  }

  wide_value value_of(Value* value) {
    if (auto* argument = dyn_cast<llvm::Argument>(value)) return {arguments_[argument->getArgNo()]};
    if (!isa<Instruction>(value)) return {value};
    const auto local = in_this_block_.find(value);
    return local != in_this_block_.end() ? local->second : read(values_[value]);
  }

  void define(Instruction& instruction, const wide_value& value) {
    in_this_block_[&instruction] = value;
    if (const auto held = values_.find(&instruction); held != values_.end()) write(held->second, value);
  }

  BasicBlock* new_block() { return BasicBlock::Create(b_.getContext(), "", &function_); }

  // A loop's header is entered from outside it.
  const llvm::Loop* entered_in(BasicBlock* block) const {
    const llvm::Loop* loop = loops_.getLoopFor(block);
    return loops_.isLoopHeader(block) ? loop->getParentLoop() : loop;
  }

  void reset_variables(const llvm::Loop* loop) {
    for (BasicBlock* block : order_) {
      if (entered_in(block) == loop) {
        b_.CreateStore(masks_.none(), arriving_[block] = make_local(function_, masks_.type()));
        for (llvm::PHINode& phi : block->phis()) incoming_[&phi] = make_unset(phi);
      }
      if (loops_.getLoopFor(block) != loop) continue;
      for (Instruction& instruction : *block) {
        if (instruction.isUsedOutsideOfBlock(block)) values_[&instruction] = make_unset(instruction);
      }
    }
  }

  // One trip round a loop, or the whole function for null.
  void emit_trip(const llvm::Loop* loop) {
    reset_variables(loop);
    for (BasicBlock* block : order_) {
      if (loops_.getLoopFor(block) == loop) {
        emit_block(*block);
      } else if (loops_.isLoopHeader(block) && entered_in(block) == loop) {
        emit_loop(*loops_.getLoopFor(block));
      }
    }
  }

  void emit_loop(const llvm::Loop& loop) {
    BasicBlock* head = new_block();
    BasicBlock* after = new_block();
    const bool in_step = analysis_.runs_in_step(loop);
    if (in_step && full_blocks_.contains(loop.getLoopPreheader())) full_blocks_.insert(loop.getHeader());
    b_.CreateCondBr(
        masks_.any(full_blocks_.contains(loop.getLoopPreheader()) ? masks_.all()
                                                                  : read(arriving_[loop.getHeader()])),
        head, after);
    b_.SetInsertPoint(head);
    emit_trip(&loop);
    if (in_step) {
      const auto& latch = *cast<llvm::BranchInst>(loop.getLoopLatch()->getTerminator());
      const bool repeats_if_true = latch.getSuccessor(0) == loop.getHeader();
      BasicBlock* leaving = new_block();
      b_.CreateCondBr(value_of(latch.getCondition())[0], repeats_if_true ? head : leaving,
                      repeats_if_true ? leaving : head);
      b_.SetInsertPoint(leaving);
      emit_edge(*loop.getLoopLatch(), *latch.getSuccessor(repeats_if_true ? 1 : 0),
                mask_of_[loop.getHeader()]);
      b_.CreateBr(after);
    } else {
      b_.CreateCondBr(masks_.any(read(arriving_[loop.getHeader()])), head, after);
    }
    b_.SetInsertPoint(after);
  }

  void emit_edge(BasicBlock& from, BasicBlock& to, Value* mask) {
    // A header has one way in at a time, and the lanes that have left its loop took their values with them.
    const bool is_only_way = loops_.isLoopHeader(&to);
    b_.CreateStore(is_only_way ? mask : b_.CreateOr(read(arriving_[&to]), mask), arriving_[&to]);
    for (llvm::PHINode& phi : to.phis()) {
      Value* source = phi.getIncomingValueForBlock(&from);
      wide_value values = analysis_.varies(&phi) ? widener_.vectors(source) : value_of(source);
      for (const auto [value, variable] : llvm::zip(values, incoming_[&phi])) {
        if (!is_only_way) value = masks_.blend(mask, value, read(variable));
      }
      write(incoming_[&phi], values);
    }
  }

  void emit_branch(llvm::BranchInst& branch, Value* mask) {
    BasicBlock& from = *branch.getParent();
    const llvm::Loop* loop = loops_.getLoopFor(&from);
    if (loop != nullptr && loop->getLoopLatch() == &from && analysis_.runs_in_step(*loop))
      return emit_edge(from, *loop->getHeader(), mask);
    if (branch.isUnconditional() || branch.getSuccessor(0) == branch.getSuccessor(1))
      return emit_edge(from, *branch.getSuccessor(0), mask);
    if (!analysis_.varies(branch.getCondition())) return emit_uniform_branch(branch, mask);
    Value* taken = masks_.where(mask, widener_.vectors(branch.getCondition())[0]);
    emit_edge(from, *branch.getSuccessor(0), taken);
    emit_edge(from, *branch.getSuccessor(1), masks_.without(mask, taken));
  }

  // All the lanes go one way, so only that way's phis need blending.
  void emit_uniform_branch(llvm::BranchInst& branch, Value* mask) {
    const std::array ways{new_block(), new_block()};
    BasicBlock* after = new_block();
    b_.CreateCondBr(b_.CreateFreeze(value_of(branch.getCondition())[0]), ways[0], ways[1]);
    for (unsigned side = 0; side < ways.size(); ++side) {
      b_.SetInsertPoint(ways[side]);
      emit_edge(*branch.getParent(), *branch.getSuccessor(side), mask);
      b_.CreateBr(after);
    }
    b_.SetInsertPoint(after);
  }

  void emit_marker(CallBase& call, Value* mask) {
    // Its load or store looks at its arguments.
    if (callee_name(&call) == adjacent_marker) return;
    Value* value = widener_.vectors(call.getArgOperand(call.arg_size() - 1))[0];
    if (callee_name(&call) == give_up_marker) {
      BasicBlock* next = new_block();
      Value* leaving = masks_.where(mask, value);
      left_->addIncoming(masks_.as_bits(leaving), b_.GetInsertBlock());
      b_.CreateCondBr(masks_.any(leaving), give_up_, next);
      b_.SetInsertPoint(next);
    } else if (callee_name(&call) == stored_marker) {
      results_.stored = value;
    } else {
      const auto number = [&](unsigned index) {
        return cast<llvm::ConstantInt>(call.getArgOperand(index))->getZExtValue();
      };
      results_.words[{number(0), number(1)}] = value;
    }
  }

  // What is done once for all lanes, or lane by lane, must not be done for none.
  bool needs_a_lane(BasicBlock& block) const {
    float cost = 0;
    for (Instruction& instruction : block) {
      if (is_annotation(instruction) || isa<llvm::PHINode>(instruction) || instruction.isTerminator())
        continue;
      const bool is_call = isa<CallBase>(instruction) && !callee_name(&instruction).starts_with("ufunc.");
      if (is_call ? !has_vector_intrinsic(cast<CallBase>(instruction))
                  : instruction.mayReadOrWriteMemory() || instruction.isIntDivRem())
        return true;
      cost += plain_cost(instruction);
    }
    return cost >= cost_worth_skipping;
  }

  void emit_block(BasicBlock& block) {
    BasicBlock* twin = analysis_.twin_of(block);
    if (twin != nullptr && full_blocks_.contains(twin)) full_blocks_.insert(&block);
    Value* mask = masks_.all();
    if (!full_blocks_.contains(&block)) mask = twin != nullptr ? mask_of_[twin] : read(arriving_[&block]);
    mask_of_[&block] = mask;
    if (loops_.isLoopHeader(&block)) b_.CreateStore(masks_.none(), arriving_[&block]);
    if (mask == masks_.all() || loops_.isLoopHeader(&block) ||
        (twin != nullptr && never_empty_.contains(twin)))
      never_empty_.insert(&block);

    BasicBlock* after = !never_empty_.contains(&block) && needs_a_lane(block) ? new_block() : nullptr;
    if (after != nullptr) {
      BasicBlock* body = new_block();
      b_.CreateCondBr(masks_.any(mask), body, after);
      b_.SetInsertPoint(body);
    }
    in_this_block_.clear();
    for (Instruction& instruction : block) {
      if (instruction.getDebugLoc()) b_.SetCurrentDebugLocation(instruction.getDebugLoc());
      if (auto* branch = dyn_cast<llvm::BranchInst>(&instruction)) {
        emit_branch(*branch, mask);
      } else if (isa<llvm::PHINode>(instruction)) {
        define(instruction, read(incoming_[&instruction]));
      } else if (callee_name(&instruction).starts_with("ufunc.")) {
        emit_marker(cast<CallBase>(instruction), mask);
      } else if (!is_annotation(instruction) && !instruction.isTerminator()) {
        if (overwritten_.contains(&instruction)) keep_overwritten(instruction, mask);
        define(instruction, widener_.widen(instruction, mask));
      }
    }
    if (after == nullptr) return;
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }

  ir_builder& b_;
  const lane_analysis& analysis_;
  const llvm::LoopInfo& loops_;
  Function& function_;
  mask_builder masks_;
  widener widener_;
  llvm::ArrayRef<Value*> arguments_;
  BasicBlock* give_up_;
  llvm::PHINode* left_;
  std::vector<BasicBlock*> order_;
  llvm::DenseMap<BasicBlock*, llvm::AllocaInst*> arriving_;
  llvm::DenseMap<BasicBlock*, Value*> mask_of_;
  block_set full_blocks_;
  block_set never_empty_;
  llvm::DenseMap<Value*, variables> incoming_;
  llvm::DenseMap<Value*, variables> values_;
  llvm::DenseMap<Value*, wide_value> in_this_block_;
  llvm::MapVector<Instruction*, overwritten> overwritten_;
  group_results results_;
};

}  // namespace

group_results linearise(ir_builder& builder, const lane_analysis& analysis, const instruction_set& set,
                        const vector_form& form, llvm::ArrayRef<Value*> arguments, BasicBlock* give_up) {
  return lineariser(builder, analysis, set, form, arguments, give_up).run();
}

void finish_vector_code(Function& code, StringRef passes) {
  llvm::EliminateUnreachableBlocks(code);
  if (std::string faults;
      llvm::verifyFunction(code, std::make_unique<llvm::raw_string_ostream>(faults).get()))
    throw std::runtime_error("the vectoriser made bad code; this is a bug in ufunc:\n" + faults);
  // Without instcombine, which would narrow the masks again.
  run_passes(code, (passes + ",instsimplify,early-cse,adce,simplifycfg,loop-mssa(licm)").str());
}

}  // namespace ufunc::tool::cpu
