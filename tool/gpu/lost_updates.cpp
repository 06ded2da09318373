// See lost_updates.hpp.
#include "lost_updates.hpp"

#include <fmt/format.h>
#include <llvm/IR/Dominators.h>

namespace ufunc::tool {
namespace {

bool stores_what_it_read(llvm::StoreInst& store) {
  constexpr std::size_t most_steps = 32;
  llvm::SetVector<Value*> sources;
  sources.insert(store.getValueOperand());
  for (std::size_t next = 0; next < std::min(sources.size(), most_steps); ++next) {
    auto* source = dyn_cast<Instruction>(sources[next]);
    if (source == nullptr) continue;
    if (llvm::getLoadStorePointerOperand(source) == store.getPointerOperand()) return true;
    if (!isa<llvm::LoadInst>(source)) sources.insert(source->op_begin(), source->op_end());
  }
  return false;
}

// As in `if (i == 0) ++steps;`.
bool is_for_one_position(const BasicBlock& block) {
  const BasicBlock* before = block.getSinglePredecessor();
  const auto* branch = before != nullptr ? dyn_cast<llvm::BranchInst>(before->getTerminator()) : nullptr;
  const auto* test = branch != nullptr && branch->isConditional()
                         ? dyn_cast<llvm::ICmpInst>(branch->getCondition())
                         : nullptr;
  return test != nullptr && test->isEquality() && llvm::any_of(test->operands(), [](const Value* side) {
           if (isa<llvm::CastInst>(side)) side = cast<Instruction>(side)->getOperand(0);
           return llvm::isa_and_nonnull<llvm::Argument>(llvm::getLoadStorePointerOperand(side));
         });
}

// Whether the store looks like that of a temporary, which OpenMP would have made private. A flag that only
// gets a constant does not, and nor does a variable that some positions set and none reads.
bool sets_temporary(llvm::StoreInst& store) {
  if (isa<Constant>(store.getValueOperand())) return false;
  Function& function = *store.getFunction();
  const bool is_read = llvm::any_of(all_of_kind<llvm::LoadInst>(function), [&](const llvm::LoadInst* load) {
    return load->getPointerOperand() == store.getPointerOperand();
  });
  if (is_read) return true;
  const llvm::DominatorTree dominators(function);
  return llvm::all_of(all_of_kind<llvm::ReturnInst>(function),
                      [&](const llvm::ReturnInst* end) { return dominators.dominates(&store, end); });
}

}  // namespace

std::optional<refusal> find_lost_update(pointer_flow& flow) {
  for (Function* function : flow.functions()) {
    for (auto* store : all_of_kind<llvm::StoreInst>(*function)) {
      const target_set targets = flow.targets_of(store->getPointerOperand());
      if (store->isAtomic() || targets.targets.size() != 1) continue;
      const target& place = targets.targets[0];
      if (!place.at.is_exact() || !flow.regions().can_be_written(place.region) ||
          is_for_one_position(*store->getParent()))
        continue;
      const std::string& name = flow.regions()[place.region].name;
      if (stores_what_it_read(*store)) {
        return refusal{store,
                       fmt::format("the positions that come here all update the same bytes of '{}', so they "
                                   "lose one another's updates",
                                   name),
                       "update it through std::atomic_ref, or use reduce for a total"};
      }
      if (sets_temporary(*store)) {
        return refusal{store,
                       fmt::format("all positions share '{}', so they overwrite one another's values", name),
                       "declare a temporary or an inner loop's counter inside the body"};
      }
    }
  }
  return std::nullopt;
}

}  // namespace ufunc::tool
