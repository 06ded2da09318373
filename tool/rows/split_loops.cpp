// See split_loops.hpp.
#include "split_loops.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"
#include "prepare_loops.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace ufunc::tool::rows {
namespace {

constexpr std::size_t most_carried = 16;
constexpr unsigned least_trips = 16;

class loop_splitter {
 public:
  loop_splitter(llvm::Loop& loop, function_analyses& known, const span_uses& spans, const site_facts& facts,
                loop_target& target)
      : loop_(loop),
        known_(known),
        evolution_(known.evolution),
        spans_(spans),
        facts_(facts),
        target_(target),
        before_(loop.getLoopPreheader()),
        latch_(loop.getLoopLatch()),
        expander_(make_expander(evolution_, "row")) {}

  // Returns false, having changed nothing that matters, if the loop is to stay as it is.
  bool split() {
    if (!loop_.isLoopSimplifyForm() || is_denser_inside(loop_, known_, spans_)) return false;
    const unsigned most_trips = evolution_.getSmallConstantMaxTripCount(&loop_);
    if (most_trips != 0 && most_trips < least_trips) return false;
    study_exits();
    memory_ = study_memory(loop_, known_, spans_, exits_,
                           [&](const Value* address) { return target_.is_table(address); });
    const auto has_start = [&](const stream& next) { return can_expand(next.start); };
    if (memory_.streams.empty() || !llvm::all_of(memory_.streams, has_start) || !study_instructions() ||
        !sort_phis())
      return false;
    make_functions();
    if (target_.accepts(made_)) return replace_loop(), true;
    for (Function* function : {made_.terms, made_.carry, made_.combine}) {
      if (function != nullptr) function->eraseFromParent();
    }
    return false;
  }

 private:
  bool can_expand(const llvm::SCEV* value) const {
    return expander_.isSafeToExpandAt(value, before_->getTerminator());
  }
  Value* expand(const llvm::SCEV* value) {
    return expander_.expandCodeFor(value, nullptr, before_->getTerminator());
  }

  void study_exits() {
    const llvm::SCEV* repeats = isa<llvm::BranchInst>(latch_->getTerminator())
                                    ? evolution_.getExitCount(&loop_, latch_)
                                    : evolution_.getCouldNotCompute();
    if (!isa<llvm::SCEVCouldNotCompute>(repeats) && repeats->getType()->getPrimitiveSizeInBits() <= 64 &&
        can_expand(repeats))
      repeats_ = repeats;
    llvm::SmallVector<llvm::Loop::Edge> edges;
    loop_.getExitEdges(edges);
    for (const auto& [from, to] : edges) {
      if (from == latch_ && repeats_ != nullptr) {
        end_ = to;
      } else {
        exits_ = std::max(exits_, target_.is_detour(*to) ? other_exits::detours : other_exits::real);
      }
    }
    if (repeats_ == nullptr) exits_ = other_exits::real;
  }

  // Trips beyond a real exit are run too, on the chance, so they must be harmless.
  bool is_harmless(Instruction& instruction) const {
    const auto is_stream = [&](const memory_use& use) {
      return memory_.stream_of(instruction, use.operand) != nullptr;
    };
    if (const auto uses = memory_uses_of(instruction); !uses.empty() && llvm::all_of(uses, is_stream))
      return true;
    const auto* load = dyn_cast<llvm::LoadInst>(&instruction);
    if (load != nullptr && load->getParent() == loop_.getHeader() &&
        loop_.isLoopInvariant(load->getPointerOperand()))
      return true;
    const auto* call = dyn_cast<CallBase>(&instruction);
    return isa<llvm::PHINode>(instruction) || instruction.isTerminator() ||
           llvm::isSafeToSpeculativelyExecute(&instruction) ||
           (call != nullptr && math_function_of(*call) != nullptr);
  }

  bool study_instructions() {
    bool is_alone = memory_.has_other_writes;
    for (BasicBlock* block : loop_.blocks()) {
      if (!isa<llvm::BranchInst, llvm::SwitchInst>(block->getTerminator())) return false;
      for (Instruction& instruction : *block) {
        if (is_annotation(instruction)) continue;
        if (instruction.isVolatile() || instruction.isAtomic() || instruction.mayThrow() ||
            isa<llvm::AllocaInst>(instruction) || (exits_ == other_exits::real && !is_harmless(instruction)))
          return false;
        const auto* call = dyn_cast<CallBase>(&instruction);
        if (call == nullptr || isa<llvm::MemIntrinsic>(call)) continue;
        if (call->getCalledFunction() == nullptr || !target_.can_call(*call->getCalledFunction()))
          return false;
        is_alone |= !call->onlyReadsMemory();
      }
    }
    const auto never_ends = [](const llvm::Loop* inner) { return inner->hasNoExitBlocks(); };
    if (llvm::any_of(loop_.getLoopsInPreorder(), never_ends) ||
        (exits_ == other_exits::real && !loop_.isInnermost()))
      return false;
    if (is_alone) made_.order = loop_order::alone;
    return !is_alone || exits_ == other_exits::none;
  }

  bool sort_phis() {
    counters_.clear();
    carried_.clear();
    for (llvm::PHINode* phi : llvm::to_vector(llvm::make_pointer_range(loop_.getHeader()->phis()))) {
      const llvm::SCEVAddRecExpr* steps = known_.steps_of(phi, loop_);
      if (steps != nullptr && can_expand(steps->getOperand(1))) {
        counters_.push_back({phi, phi->getIncomingValueForBlock(before_), expand(steps->getOperand(1))});
      } else {
        carried_.push_back(phi);
      }
    }
    return carried_.size() <= most_carried &&
           llvm::all_of(carried_, [](const Value* phi) { return fits_a_local(phi->getType()); });
  }

  void make_functions() {
    if (made_.order != loop_order::alone) {
      order_ = find_free_order(loop_, carried_, facts_);
      made_.order = order_ ? loop_order::any : loop_order::in_order;
      sort_phis();
    }
    trip_ =
        make_trip_function({loop_, memory_, counters_, carried_, repeats_ != nullptr, target_.has_state()});
    made_.carry = trip_.function;
    if (made_.order == loop_order::in_order) {
      divided_trip parts = divide_trip(trip_);
      trip_.function->eraseFromParent();
      made_.terms = parts.terms;
      made_.carry = parts.carry;
      made_.term_types = std::move(parts.term_types);
    } else if (order_ && !carried_.empty()) {
      made_.is_exact = order_->is_exact();
      made_.combine = make_combine_function(*made_.carry->getParent(), *order_, carried_);
    }
    for (Function* function : {made_.terms, made_.carry}) {
      if (function == nullptr) continue;
      // A part of a sum may overflow where the whole does not.
      for (Instruction& instruction : llvm::instructions(*function)) instruction.dropPoisonGeneratingFlags();
      run_passes(*function, "mem2reg,instsimplify,adce,simplifycfg");
    }
    for (const llvm::PHINode* phi : carried_) made_.carried_types.push_back(type_in_memory(phi->getType()));
    made_.streams = memory_.streams;
    made_.can_leave = exits_ != other_exits::none;
    made_.is_nested = !loop_.isOutermost();
    made_.writes_spans = memory_.writes_spans;
  }

  // How many of a stream's items lie in its span.
  Value* items_inside(ir_builder& b, const stream& next, Value* start) const {
    const std::uint64_t bytes = next.form.item_bytes;
    Value* offset = b.CreatePtrDiff(b.getInt8Ty(), start, spans_.start(next.span));
    Value* room =
        b.CreateSub(b.CreateMul(spans_.size(next.span), b.getInt64(spans_.form(next.span).item_bytes)),
                    b.getInt64(bytes));
    Value* items =
        b.CreateAdd(b.CreateUDiv(next.is_backward ? offset : b.CreateSub(room, offset), b.getInt64(bytes)),
                    b.getInt64(1));
    return b.CreateSelect(b.CreateAnd(b.CreateIsNotNeg(offset), b.CreateICmpSLE(offset, room)), items,
                          b.getInt64(0));
  }

  // The header's phi whose next value this is, or null.
  llvm::PHINode* phi_before(const Value* value) const {
    for (llvm::PHINode& phi : loop_.getHeader()->phis()) {
      if (phi.getIncomingValueForBlock(latch_) == value) return &phi;
    }
    return nullptr;
  }

  // Whether all that the code after the loop needs is known without running the last trip there.
  bool can_skip_loop() const {
    return end_ != nullptr && llvm::all_of(end_->phis(), [&](const llvm::PHINode& phi) {
             const Value* result = phi.getIncomingValueForBlock(latch_);
             return loop_.isLoopInvariant(result) || phi_before(result) != nullptr;
           });
  }

  // Nothing but the count keeps a stream outside the spans within the limit.
  std::uint32_t widest_table_item() const {
    std::uint32_t widest = 0;
    for (const stream& next : memory_.streams)
      widest = std::max(widest, next.span == no_span ? next.form.item_bytes : 0);
    return widest;
  }

  loop_values gather_values(ir_builder& b, Value* repeats, bool can_skip) {
    const auto least = [&](Value* one, Value* other) {
      return b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, one, other);
    };
    loop_values values{
        b.getInt64(row_bytes_limit), make_local(*before_->getParent(), trip_.given_type, 16), {}, {}, {}};
    if (repeats != nullptr)
      values.count =
          b.CreateAdd(least(repeats, b.getInt64(row_bytes_limit - 1)), b.getInt64(can_skip ? 1 : 0));
    if (widest_table_item() > 1)
      values.count = least(values.count, b.getInt64(row_bytes_limit / widest_table_item()));
    for (const stream& next : memory_.streams) {
      values.starts.push_back(expand(next.start));
      if (!next.is_inside) values.count = least(values.count, items_inside(b, next, values.starts.back()));
    }
    for (const auto [k, value] : llvm::enumerate(trip_.given))
      store_value(b, value, b.CreateStructGEP(trip_.given_type, values.given, static_cast<unsigned>(k)));
    for (const auto [phi, type] : llvm::zip(carried_, made_.carried_types)) {
      Value* initial = phi->getIncomingValueForBlock(before_);
      values.carried.push_back(b.CreateZExtOrBitCast(initial, type));
      values.neutral.push_back(b.CreateZExtOrBitCast(order_ ? order_->neutral(phi, initial) : initial, type));
    }
    return values;
  }

  void replace_loop() {
    const bool can_skip = can_skip_loop();
    const std::uint64_t least_count = target_.least_count(made_);
    const bool is_always_whole =
        can_skip && !made_.can_leave && least_count <= 1 &&
        llvm::all_of(memory_.streams, [](const stream& next) { return next.is_inside; }) &&
        llvm::any_of(memory_.streams, [&](const stream& next) {
          return next.span != no_span && next.form.item_bytes >= widest_table_item();
        });
    ir_builder b(before_->getTerminator());
    b.SetCurrentDebugLocation({});
    Value* repeats = repeats_ != nullptr ? b.CreateZExt(expand(repeats_), b.getInt64Ty()) : nullptr;
    loop_values values = gather_values(b, repeats, can_skip);

    // The loop is entered from `resume`, either at once or after the target's code.
    BasicBlock* resume = llvm::SplitBlock(before_, before_->getTerminator());
    BasicBlock* spread = BasicBlock::Create(b.getContext(), "spread", before_->getParent());
    before_->getTerminator()->eraseFromParent();
    b.SetInsertPoint(before_);
    b.CreateCondBr(least_count <= 1 ? b.getTrue() : b.CreateICmpUGE(values.count, b.getInt64(least_count)),
                   spread, resume);
    b.SetInsertPoint(spread);
    Value* done = target_.emit(b, made_, values);
    carried_map after;
    for (const counter& next : counters_) after[next.phi] = next.value_at(b, done);
    for (const auto [phi, value] : llvm::zip(carried_, values.carried))
      after[phi] = b.CreateTruncOrBitCast(value, phi->getType());
    for (llvm::PHINode& phi : loop_.getHeader()->phis()) {
      llvm::PHINode* either = ir_builder(&resume->front()).CreatePHI(phi.getType(), 2);
      either->addIncoming(phi.getIncomingValueForBlock(resume), before_);
      either->addIncoming(after.at(&phi), b.GetInsertBlock());
      phi.setIncomingValueForBlock(resume, either);
    }
    if (!can_skip) return void(b.CreateBr(resume));
    for (llvm::PHINode& phi : end_->phis()) {
      Value* result = phi.getIncomingValueForBlock(latch_);
      phi.addIncoming(loop_.isLoopInvariant(result) ? result : after.at(phi_before(result)),
                      b.GetInsertBlock());
    }
    b.CreateCondBr(is_always_whole ? b.getTrue() : b.CreateICmpUGT(done, repeats), end_, resume);
  }

  llvm::Loop& loop_;
  function_analyses& known_;
  llvm::ScalarEvolution& evolution_;
  const span_uses& spans_;
  const site_facts& facts_;
  loop_target& target_;
  BasicBlock* before_;
  BasicBlock* latch_;
  llvm::SCEVExpander expander_;
  const llvm::SCEV* repeats_ = nullptr;  // one less than the trips, if no other exit is taken
  BasicBlock* end_ = nullptr;            // after them
  other_exits exits_ = other_exits::none;
  loop_memory memory_;
  std::vector<counter> counters_;
  std::vector<llvm::PHINode*> carried_;
  std::optional<free_order> order_;
  trip_function trip_;
  split_loop made_;
};

}  // namespace

block_set split_loops(Function& entry, const site_facts& facts, loop_target& target) {
  const span_uses spans(entry, facts.bodies.front());
  std::vector<llvm::WeakVH> waiting;
  std::vector<llvm::WeakVH> split;
  {
    const function_analyses known(entry);
    for (const llvm::Loop* loop : known.loops.getLoopsInPreorder()) waiting.emplace_back(loop->getHeader());
  }
  for (Value* header : waiting) {
    run_passes(entry, "loop-simplify,lcssa");
    function_analyses known(entry);
    llvm::Loop* loop = known.loops.getLoopFor(cast<BasicBlock>(header));
    bool is_taken = loop == nullptr || loop->getHeader() != header;
    for (const llvm::Loop* outer = loop; outer != nullptr; outer = outer->getParentLoop())
      is_taken |= llvm::is_contained(split, outer->getHeader());
    if (!is_taken && loop_splitter(*loop, known, spans, facts, target).split()) split.emplace_back(header);
  }
  llvm::removeUnreachableBlocks(entry);
  block_set staying;
  for (Value* header : split) {
    if (header != nullptr) staying.insert(cast<BasicBlock>(header));
  }
  return staying;
}

}  // namespace ufunc::tool::rows
