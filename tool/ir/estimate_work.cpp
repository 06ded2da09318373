// See estimate_work.hpp.
#include "estimate_work.hpp"

#include "math_functions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/ProfDataUtils.h>

namespace ufunc::tool {
namespace {

constexpr float guessed_trips = 16;
constexpr float guessed_call = 50;
constexpr float most_cost = 1e9F;

class work_estimator {
 public:
  work_estimator(const std::function<float(const Instruction&)>& cost_of,
                 const std::function<bool(const Instruction&)>& goes_one_way)
      : cost_of_(cost_of), goes_one_way_(goes_one_way) {}

  bool is_firm = true;

  float cost_of(Function& function) {
    if (const auto [known, is_new] = costs_.try_emplace(&function, -1); !is_new) {
      is_firm &= known->second >= 0;
      return known->second >= 0 ? known->second : guessed_trips * guessed_call;
    }
    llvm::DominatorTree dominators(function);
    llvm::LoopInfo loops(dominators);
    const llvm::TargetLibraryInfoImpl no_library = unknown_library();
    llvm::TargetLibraryInfo library(no_library);
    llvm::AssumptionCache assumptions(function);
    llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
    const block_set returning = returning_blocks(function);
    const auto chances = chances_of(function, dominators, loops, returning);
    float total = 0;
    float costliest_path = 0;
    llvm::DenseMap<const BasicBlock*, float> paths;  // the cost of the costliest that ends with each block
    for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(&function)) {
      float& path = paths[block];
      for (const BasicBlock* before : llvm::predecessors(block)) path = std::max(path, paths.lookup(before));
      if (!returning.contains(block) || is_rarely_reached(*block)) continue;
      float cost = 0;
      for (Instruction& instruction : *block) cost += cost_of(instruction);
      for (const llvm::Loop* loop = loops.getLoopFor(block); loop != nullptr; loop = loop->getParentLoop())
        cost *= trips_of(*loop, evolution);
      total += goes_one_way_ ? chances.lookup(block) * cost : cost;
      path += loops.getLoopFor(block) != nullptr ? cost : cost / 2;
      costliest_path = std::max(costliest_path, path);
    }
    // Even chances would make nothing of the work behind a row of checks, although most elements pass them
    // all. A branch around a loop is nearly always such a check.
    return costs_[&function] = std::min(std::max(total, costliest_path), most_cost);
  }

 private:
  // That a block is reached, on one trip of each loop around it. A loop is left in the end, so its exits take
  // nothing from the ways that stay in it.
  llvm::DenseMap<const BasicBlock*, float> chances_of(Function& function,
                                                      const llvm::DominatorTree& dominators,
                                                      const llvm::LoopInfo& loops,
                                                      const block_set& returning) const {
    llvm::DenseMap<const BasicBlock*, float> chances{{&function.getEntryBlock(), 1}};
    if (!goes_one_way_) return chances;
    for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(&function)) {
      if (const llvm::DomTreeNode* above = dominators.getNode(block)->getIDom())
        chances[block] = std::min(chances.lookup(block), chances.lookup(above->getBlock()));
      const float own = chances.lookup(block);
      const llvm::Loop* loop = loops.getLoopFor(block);
      const auto shares = [&](const BasicBlock* way) {
        return returning.contains(way) && !is_rarely_reached(*way) &&
               (loop == nullptr || loop->contains(way));
      };
      const auto ways =
          goes_one_way_(*block->getTerminator()) ? llvm::count_if(llvm::successors(block), shares) : 1;
      for (BasicBlock* way : llvm::successors(block)) {
        if (!dominators.dominates(way, block))
          chances[way] += shares(way) ? own / static_cast<float>(ways) : own;
      }
    }
    return chances;
  }

  // A loop that may leave early is taken to run a quarter of its most.
  float trips_of(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
    if (const unsigned exact = evolution.getSmallConstantTripCount(&loop)) return static_cast<float>(exact);
    is_firm = false;
    const unsigned most = evolution.getSmallConstantMaxTripCount(&loop);
    return most != 0 && most <= 4096 ? std::max(1.0F, static_cast<float>(most) / 4) : guessed_trips;
  }

  float cost_of(Instruction& instruction) {
    auto* call = dyn_cast<CallBase>(&instruction);
    Function* callee = call != nullptr ? call->getCalledFunction() : nullptr;
    if (callee != nullptr && !callee->isDeclaration()) return cost_of(*callee);
    const bool is_known = call == nullptr || isa<llvm::IntrinsicInst>(call) ||
                          math_function_of(*call) != nullptr || callee_name(call).starts_with("ufunc.");
    is_firm &= is_known;
    return is_known ? cost_of_(instruction) : guessed_call;
  }

  const std::function<float(const Instruction&)>& cost_of_;
  const std::function<bool(const Instruction&)>& goes_one_way_;
  llvm::DenseMap<Function*, float> costs_;  // negative while it is being worked out
};

}  // namespace

bool is_rarely_reached(const BasicBlock& block) {
  const BasicBlock* before = block.getSinglePredecessor();
  llvm::SmallVector<std::uint32_t> weights;
  if (before == nullptr || !llvm::extractBranchWeights(*before->getTerminator(), weights) ||
      weights.size() != 2)
    return false;
  const bool is_first = before->getTerminator()->getSuccessor(0) == &block;
  return std::uint64_t{weights[is_first ? 0 : 1]} * 1000 < weights[is_first ? 1 : 0];
}

work_estimate estimate_work(Function& function, const std::function<float(const Instruction&)>& cost_of,
                            const std::function<bool(const Instruction&)>& goes_one_way) {
  work_estimator estimator(cost_of, goes_one_way);
  const float cost = estimator.cost_of(function);
  return {cost, estimator.is_firm};
}

float plain_cost(const Instruction& instruction) {
  const float width = instruction.getType()->getScalarSizeInBits() > 32 ? 2 : 1;
  if (const auto* call = dyn_cast<CallBase>(&instruction)) {
    if (const math_function* known = math_function_of(*call))
      return known->cost * width * (known->origin == math_origin::own_rounded ? width / 2 + 0.5F : 1);
    return is_annotation(instruction) || callee_name(call).starts_with("ufunc.") ? 0 : width;
  }
  switch (instruction.getOpcode()) {
    case Instruction::PHI:
    case Instruction::Alloca:
    case Instruction::BitCast:
    case Instruction::Freeze:
    case Instruction::ExtractValue:
    case Instruction::InsertValue:
    case Instruction::Ret: return 0;
    case Instruction::FDiv: return 8 * width;
    case Instruction::FRem: return 40 * width;
    case Instruction::SDiv:
    case Instruction::UDiv:
    case Instruction::SRem:
    case Instruction::URem: return (isa<Constant>(instruction.getOperand(1)) ? 4 : 20) * width * width;
    default: return width;
  }
}

}  // namespace ufunc::tool
