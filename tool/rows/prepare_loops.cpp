// See prepare_loops.hpp.
#include "prepare_loops.hpp"

#include "../ir/analyses.hpp"
#include "../ir/passes.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool::rows {
namespace {

void spell_out_copy(llvm::MemIntrinsic& call, std::uint64_t word_bytes) {
  ir_builder b(&call);
  Type* word = b.getIntNTy(8 * static_cast<unsigned>(word_bytes));
  Value* words = b.CreateLShr(b.CreateZExt(call.getLength(), b.getInt64Ty()), llvm::Log2_64(word_bytes));
  Instruction* if_any = llvm::SplitBlockAndInsertIfThen(b.CreateIsNotNull(words), &call, false);
  const auto [inside, index] = llvm::SplitBlockAndInsertSimpleForLoop(words, place_of(if_any));
  b.SetInsertPoint(inside);
  const llvm::Align alignment(word_bytes);
  Value* value = nullptr;
  if (auto* copy = dyn_cast<llvm::MemTransferInst>(&call)) {
    value = b.CreateAlignedLoad(word, b.CreateGEP(word, copy->getRawSource(), index), alignment);
  } else {
    value = b.CreateMul(b.CreateZExt(call.getArgOperand(1), word),
                        b.getInt(llvm::APInt::getSplat(word->getIntegerBitWidth(), llvm::APInt(8, 1))));
  }
  b.CreateAlignedStore(value, b.CreateGEP(word, call.getRawDest(), index), alignment);
  call.eraseFromParent();
}

// LLVM can then keep `sums[0]` in a register through a loop that writes it, and count the trips of an
// `unsigned`.
void tell_of_spans(Function& entry, const span_uses& spans) {
  llvm::MDBuilder notes(entry.getContext());
  llvm::MDNode* domain = notes.createAnonymousAliasScopeDomain();
  std::array<llvm::Metadata*, detail::max_operands> scopes{};
  for (int span = 0; span < detail::max_operands; ++span) {
    if ((spans.all() >> span & 1) == 0) continue;
    scopes[static_cast<std::size_t>(span)] = notes.createAnonymousAliasScope(domain);
    spans.size(span)->setMetadata(
        llvm::LLVMContext::MD_range,
        notes.createRange(llvm::APInt(64, 0),
                          llvm::APInt(64, row_bytes_limit / spans.form(span).item_bytes + 1)));
  }
  const auto scopes_of = [&](std::uint32_t bits) {
    std::vector<llvm::Metadata*> chosen;
    for (; bits != 0; bits &= bits - 1)
      chosen.push_back(scopes[static_cast<std::size_t>(llvm::countr_zero(bits))]);
    return chosen.empty() ? nullptr : llvm::MDNode::get(entry.getContext(), chosen);
  };
  for (Instruction& instruction : llvm::instructions(entry)) {
    const Value* address = llvm::getLoadStorePointerOperand(&instruction);
    if (address == nullptr) continue;
    const std::uint32_t own = spans.may_be_in(address) & spans.written();
    instruction.setMetadata(llvm::LLVMContext::MD_alias_scope,
                            spans.is_in(address) != no_span ? scopes_of(own) : nullptr);
    instruction.setMetadata(llvm::LLVMContext::MD_noalias, scopes_of(spans.written() & ~own));
  }
}

// Undoes what makes trips depend on one another for no reason.
class loop_loosener {
 public:
  loop_loosener(function_analyses& known, const span_uses& spans, llvm::Loop& loop)
      : known_(known),
        spans_(spans),
        loop_(loop),
        before_(loop.getLoopPreheader()),
        latch_(loop.getLoopLatch()) {}

  bool loosen_one() {
    return llvm::any_of(loop_.getHeader()->phis(),
                        [&](llvm::PHINode& phi) { return reload_neighbour(phi) || carry_chosen_item(phi); });
  }

 private:
  llvm::LoadInst* as_constant_item(Value* value) const {
    auto* load = dyn_cast<llvm::LoadInst>(value);
    const int span = load != nullptr && load->isSimple() ? spans_.is_in(load->getPointerOperand()) : no_span;
    return span != no_span && !spans_.form(span).is_written() ? load : nullptr;
  }

  // LLVM keeps `x[i]` for the next trip's `x[i - 1]`.
  bool reload_neighbour(llvm::PHINode& phi) {
    llvm::ScalarEvolution& evolution = known_.evolution;
    llvm::LoadInst* first = as_constant_item(phi.getIncomingValueForBlock(before_));
    llvm::LoadInst* next = as_constant_item(phi.getIncomingValueForBlock(latch_));
    const llvm::SCEVAddRecExpr* steps =
        first != nullptr && next != nullptr ? known_.steps_of(next->getPointerOperand(), loop_) : nullptr;
    if (steps == nullptr) return false;
    const llvm::SCEV* step = steps->getStepRecurrence(evolution);
    const llvm::SCEV* start = evolution.getMinusSCEV(steps->getStart(), step);
    if (!isa<llvm::SCEVConstant>(step) || start != evolution.getSCEV(first->getPointerOperand()))
      return false;
    ir_builder b(&loop_.getHeader()->front());
    llvm::PHINode* address = b.CreatePHI(b.getPtrTy(), 2, "neighbour");
    address->addIncoming(first->getPointerOperand(), before_);
    b.SetInsertPoint(loop_.getHeader()->getFirstInsertionPt());
    Value* item = b.CreateAlignedLoad(phi.getType(), address, std::min(first->getAlign(), next->getAlign()));
    b.SetInsertPoint(latch_->getTerminator());
    address->addIncoming(b.CreatePtrAdd(address, cast<llvm::SCEVConstant>(step)->getValue()), latch_);
    replace_and_erase(&phi, item);
    return true;
  }

  // The address again, with another value in the phi's place. Null if it depends on more of the loop than
  // that.
  Value* with_value(ir_builder& b, Value* address, llvm::PHINode& phi, Value* value) const {
    if (address == &phi) return value;
    if (loop_.isLoopInvariant(address)) return address;
    if (!isa<llvm::GetElementPtrInst, llvm::CastInst>(address)) return nullptr;
    std::vector<Value*> operands;
    for (Value* operand : cast<Instruction>(address)->operands())
      operands.push_back(with_value(b, operand, phi, value));
    if (llvm::is_contained(operands, nullptr)) return nullptr;
    Instruction* copy = cast<Instruction>(address)->clone();
    for (const auto [index, operand] : llvm::enumerate(operands))
      copy->setOperand(static_cast<unsigned>(index), operand);
    copy->dropPoisonGeneratingFlags();
    return b.Insert(copy);
  }

  // `if (x[i] > x[best]) best = i` and std::max_element read the best item anew on each trip.
  bool carry_chosen_item(llvm::PHINode& phi) {
    auto* choice = dyn_cast<llvm::SelectInst>(phi.getIncomingValueForBlock(latch_));
    if (choice == nullptr || (choice->getTrueValue() == &phi) == (choice->getFalseValue() == &phi))
      return false;
    const bool takes_if_true = choice->getFalseValue() == &phi;
    for (Instruction& instruction : *loop_.getHeader()) {
      llvm::LoadInst* best = as_constant_item(&instruction);
      if (best == nullptr || loop_.isLoopInvariant(best->getPointerOperand())) continue;
      ir_builder b(choice);
      Value* address =
          with_value(b, best->getPointerOperand(), phi, choice->getOperand(takes_if_true ? 1 : 2));
      llvm::LoadInst* item = address != nullptr ? earlier_load(address, best->getType(), *choice) : nullptr;
      if (item == nullptr || item == best) continue;
      llvm::PHINode* carried = ir_builder(&phi).CreatePHI(best->getType(), 2, "chosen");
      carried->addIncoming(b.CreateSelect(choice->getCondition(), takes_if_true ? item : cast<Value>(carried),
                                          takes_if_true ? cast<Value>(carried) : item),
                           latch_);
      b.SetInsertPoint(before_->getTerminator());
      Value* first = with_value(b, best->getPointerOperand(), phi, phi.getIncomingValueForBlock(before_));
      carried->addIncoming(b.CreateAlignedLoad(best->getType(), first, best->getAlign()), before_);
      replace_and_erase(best, carried);
      return true;
    }
    return false;
  }

  llvm::LoadInst* earlier_load(Value* address, Type* type, const Instruction& user) const {
    for (BasicBlock* block : loop_.blocks()) {
      for (Instruction& instruction : *block) {
        llvm::LoadInst* load = as_constant_item(&instruction);
        if (load != nullptr && load->getType() == type && known_.dominators.dominates(load, &user) &&
            known_.evolution.getSCEV(load->getPointerOperand()) == known_.evolution.getSCEV(address))
          return load;
      }
    }
    return nullptr;
  }

  function_analyses& known_;
  const span_uses& spans_;
  llvm::Loop& loop_;
  BasicBlock* before_;
  BasicBlock* latch_;
};

}  // namespace

void spell_out_copies(Function& entry, const site_body& body) {
  const span_uses spans(entry, body);
  for (auto* call : all_of_kind<llvm::MemIntrinsic>(entry)) {
    constexpr std::uint64_t most_unrolled_bytes = 64;
    const llvm::SmallVector<memory_use, 2> sides = memory_uses_of(*call);
    const int span = spans.is_in(call->getRawDest());
    if (span == no_span || (sides[0].bytes != 0 && sides[0].bytes <= most_unrolled_bytes) ||
        (sides.size() == 2 && (spans.may_be_in(sides[1].address()) >> span & 1) != 0))
      continue;
    function_analyses known(entry);
    const unsigned length_bits =
        known.evolution.getMinTrailingZeros(known.evolution.getSCEV(call->getLength()));
    const llvm::Align word = std::min(
        {sides.front().alignment, sides.back().alignment, llvm::Align(1U << std::min(length_bits, 3U))});
    spell_out_copy(*call, word.value());
  }
}

void prepare_loops(Function& entry, const site_body& body) {
  tell_of_spans(entry, span_uses(entry, body));
  run_passes(entry, "loop-mssa(licm),loop(indvars),instsimplify,adce,loop-simplify");
  const span_uses spans(entry, body);
  for (bool has_changed = true; has_changed;) {
    function_analyses known(entry);
    has_changed = llvm::any_of(known.loops.getLoopsInPreorder(), [&](llvm::Loop* loop) {
      return loop->isLoopSimplifyForm() && loop_loosener(known, spans, *loop).loosen_one();
    });
  }
  run_passes(entry, "adce");
}

}  // namespace ufunc::tool::rows
