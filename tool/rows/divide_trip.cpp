// Divides a trip into its terms and its carry. Each is a copy of the whole, less what belongs to the other;
// the values that cross from the first to the second go through locals.
#include "dependence.hpp"
#include "trip_functions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace ufunc::tool::rows {
namespace {

constexpr std::size_t most_terms = 12;

class trip_divider {
 public:
  explicit trip_divider(const trip_function& whole)
      : whole_(whole),
        function_(*whole.function),
        dominators_(function_),
        loops_(dominators_),
        carried_(function_) {}

  divided_trip divide() {
    for (const llvm::Argument& value : llvm::drop_begin(function_.args(), whole_.first_carried))
      carried_.add(&value);
    while (keep_memory_in_order() || !find_terms()) {
    }
    divided_trip made;
    for (const Instruction* term : terms_) made.term_types.push_back(type_in_memory(term->getType()));
    const bool has_own_effects = llvm::any_of(llvm::instructions(function_), [&](const Instruction& next) {
      return next.mayWriteToMemory() && !carried_.contains(&next) && !is_frame(next);
    });
    if (!terms_.empty() || has_own_effects) made.terms = make_terms();
    made.carry = make_carry();
    return made;
  }

 private:
  // What says whether the loop goes on, but for the exits themselves.
  bool is_frame(const Instruction& instruction) const {
    const Value* flag = &function_.getEntryBlock().front();
    if (&instruction == flag || isa<llvm::ReturnInst>(instruction)) return true;
    return llvm::getLoadStorePointerOperand(&instruction) == flag &&
           (isa<llvm::LoadInst>(instruction) || instruction.getParent()->isEntryBlock());
  }

  bool is_exit(const BasicBlock& block) const {
    return !block.isEntryBlock() && isa<llvm::StoreInst>(block.front()) &&
           block.front().getOperand(1) == &function_.getEntryBlock().front();
  }

  // The way on, if the branch only decides whether to leave, and the terms have done so.
  BasicBlock* way_past_exit(const Instruction& branch) const {
    if (!isa<llvm::BranchInst>(branch) || !dependence::is_choice(branch) || carried_.contains(&branch) ||
        is_exit(*branch.getSuccessor(0)) == is_exit(*branch.getSuccessor(1)))
      return nullptr;
    return branch.getSuccessor(is_exit(*branch.getSuccessor(0)) ? 1 : 0);
  }

  std::vector<memory_use> uses_of(const Value& local) const {
    std::vector<memory_use> uses;
    for (Instruction& instruction : llvm::instructions(function_)) {
      llvm::copy_if(memory_uses_of(instruction), std::back_inserter(uses), [&](const memory_use& use) {
        return llvm::getUnderlyingObject(use.address()) == &local;
      });
    }
    return uses;
  }

  // The terms run first. So if the carry touches an item that is written, it takes the writes, and the reads
  // that may follow them. Returns whether that has added anything.
  bool keep_memory_in_order() {
    bool has_added = false;
    for (unsigned k = whole_.first_stream; k < whole_.first_carried; ++k) {
      const std::vector<memory_use> uses = uses_of(*function_.getArg(k));
      if (llvm::none_of(uses, [&](const memory_use& use) { return carried_.contains(use.at); })) continue;
      for (const memory_use& write : uses) {
        for (const memory_use& other : uses) {
          if (write.writes && (other.at == write.at || llvm::isPotentiallyReachable(write.at, other.at)))
            has_added |= carried_.add(other.at);
        }
      }
    }
    return has_added;
  }

  // The carry can have such a value for less than it costs to keep.
  bool is_cheap(const Value* value) const {
    const auto* instruction = dyn_cast<Instruction>(value);
    if (instruction == nullptr || is_frame(*instruction)) return true;
    if (const auto* load = dyn_cast<llvm::LoadInst>(value)) {
      const Value* local = load->getPointerOperand()->stripInBoundsConstantOffsets();
      if (const auto* field = dyn_cast<llvm::GEPOperator>(local);
          field != nullptr && field->hasAllConstantIndices())
        local = field->getPointerOperand();
      return isa<llvm::Argument>(local) &&
             llvm::none_of(uses_of(*local), [](const memory_use& use) { return use.writes; });
    }
    const bool is_index =
        isa<llvm::GetElementPtrInst, llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(instruction) ||
        (instruction->getParent()->isEntryBlock() && instruction->isBinaryOp() &&
         !instruction->getType()->isFPOrFPVectorTy() && !instruction->isIntDivRem());
    return is_index &&
           llvm::all_of(instruction->operands(), [&](const Value* operand) { return is_cheap(operand); });
  }

  // Returns false if it has had to give the carry more, and must start again.
  bool find_terms() {
    terms_.clear();
    kept_.clear();
    for (const Instruction& instruction : llvm::instructions(function_)) {
      const auto is_carried = [&](const Instruction* next) { return carried_.contains(next); };
      const bool steers = dependence::is_choice(instruction) && way_past_exit(instruction) == nullptr &&
                          (carried_.join_of(instruction) == nullptr ||
                           llvm::any_of(carried_.decided_by(instruction), is_carried));
      if (steers || is_carried(&instruction) || is_frame(instruction)) kept_.insert(&instruction);
    }
    for (std::size_t next = 0; next < kept_.size(); ++next) {
      for (const Value* operand : kept_[next]->operands()) {
        const auto* needed = dyn_cast<Instruction>(operand);
        if (needed == nullptr || kept_.contains(needed)) continue;
        if (is_cheap(needed)) {
          kept_.insert(needed);
        } else if (terms_.insert(needed) &&
                   (loops_.getLoopFor(needed->getParent()) != nullptr || !fits_a_local(needed->getType()) ||
                    terms_.size() > most_terms)) {
          // A local holds one value, and not one for each trip of an inner loop.
          carried_.add(needed);
          return false;
        }
      }
    }
    return true;
  }

  Function* copy_whole(llvm::ValueToValueMapTy& copies, StringRef name) const {
    const auto terms = static_cast<unsigned>(terms_.size());
    Function* copy = add_function_of_pointers(*function_.getParent(), function_.arg_size() + terms, name);
    for (const llvm::Argument& parameter : function_.args())
      copies[&parameter] =
          copy->getArg(parameter.getArgNo() + (parameter.getArgNo() < whole_.first_carried ? 0 : terms));
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(copy, &function_, copies, llvm::CloneFunctionChangeType::LocalChangesOnly,
                            returns);
    return copy;
  }

  // A branch that goes is replaced by a jump to where its ways meet.
  void keep_only(Function& copy, llvm::ValueToValueMapTy& copies, bool is_carry,
                 llvm::function_ref<bool(const Instruction&)> is_kept) const {
    std::vector<std::pair<Instruction*, BasicBlock*>> jumps;
    std::vector<Instruction*> dropped;
    for (const Instruction& instruction : llvm::instructions(function_)) {
      if (is_kept(instruction) || (instruction.isTerminator() && !dependence::is_choice(instruction)))
        continue;
      auto* own = cast<Instruction>(copies[&instruction]);
      if (!instruction.isTerminator()) {
        dropped.push_back(own);
        continue;
      }
      BasicBlock* past = is_carry ? way_past_exit(instruction) : nullptr;
      jumps.emplace_back(own,
                         cast<BasicBlock>(copies[past != nullptr ? past : carried_.join_of(instruction)]));
    }
    for (Instruction* instruction : dropped) {
      if (!instruction->use_empty())
        instruction->replaceAllUsesWith(llvm::PoisonValue::get(instruction->getType()));
      instruction->eraseFromParent();
    }
    for (const auto& [branch, target] : jumps) {
      bool is_first = true;
      for (BasicBlock* way : llvm::successors(branch)) {
        if (way != target || !std::exchange(is_first, false))
          way->removePredecessor(branch->getParent(), true);
      }
      ir_builder(branch).CreateBr(target);
      branch->eraseFromParent();
    }
    llvm::removeUnreachableBlocks(copy);
  }

  Function* make_terms() const {
    llvm::ValueToValueMapTy copies;
    Function* copy = copy_whole(copies, "terms");
    for (const auto [k, term] : llvm::enumerate(terms_)) {
      auto* own = cast<Instruction>(copies[term]);
      ir_builder b(own->getParent(), *own->getInsertionPointAfterDef());
      store_value(b, own, copy->getArg(whole_.first_carried + static_cast<unsigned>(k)));
    }
    keep_only(*copy, copies, false,
              [&](const Instruction& next) { return !carried_.contains(&next) || is_frame(next); });
    return copy;
  }

  Function* make_carry() const {
    llvm::ValueToValueMapTy copies;
    Function* copy = copy_whole(copies, "carry");
    ir_builder b(copy->getEntryBlock().front().getNextNode());
    for (const auto [k, term] : llvm::enumerate(terms_)) {
      Value* loaded =
          load_value(b, term->getType(), copy->getArg(whole_.first_carried + static_cast<unsigned>(k)));
      // The map must go on naming the copy, which is yet to be dropped.
      cast<Instruction>(copies[term])->replaceUsesWithIf(loaded, [](const llvm::Use& /*use*/) {
        return true;
      });
    }
    keep_only(*copy, copies, true, [&](const Instruction& next) { return kept_.contains(&next); });
    return copy;
  }

  const trip_function& whole_;
  Function& function_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  dependence carried_;
  llvm::SetVector<const Instruction*> kept_;  // in the carry
  llvm::SetVector<const Instruction*> terms_;
};

}  // namespace

divided_trip divide_trip(const trip_function& whole) { return trip_divider(whole).divide(); }

}  // namespace ufunc::tool::rows
