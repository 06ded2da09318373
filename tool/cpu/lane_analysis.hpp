// What is the same in every lane of a lane function, and whether vectors would pay.
#pragma once

#include "../ir/estimate_work.hpp"
#include "../ir/instruction_sets.hpp"
#include "lane_function.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace ufunc::tool::cpu {

struct vector_form {
  unsigned lanes = 0;
  unsigned mask_bits = 0;  // of a lane of a mask
  float cycles = 0;        // for one element
  unsigned few_lanes = 0;  // if not 0, a call that cannot fill a group has groups of this size

  // The estimates are rough, and a scalar loop has no lanes that idle.
  bool beats(float scalar_cycles) const { return cycles * 1.15F < scalar_cycles + 1; }
};

class lane_analysis {
 public:
  explicit lane_analysis(const lane_function& lane);

  const lane_function& lane() const { return lane_; }
  const llvm::LoopInfo& loops() const { return loops_; }

  // Whether the active lanes may differ in it.
  bool varies(const Value* value) const { return varying_.contains(value); }
  // Whether all the lanes that enter the loop leave it together, from its latch.
  bool runs_in_step(const llvm::Loop& loop) const;
  // An earlier block of the same loop that exactly the same lanes pass through, or null.
  BasicBlock* twin_of(BasicBlock& block) const;
  bool runs_lane_by_lane(const CallBase& call) const;
  // Whether vector code gives the very bits that scalar code does. Only fast_math changes them.
  bool is_exact() const { return is_exact_; }
  // Whether it calls math functions that are many times as fast in vectors.
  bool has_math() const { return has_math_; }

  vector_form form_for(const instruction_set& set) const;
  // Of the same code for one element, which takes one way at each branch.
  float scalar_path_cycles() const;

 private:
  void find_varying_values();
  float vector_cycles(const Instruction& instruction, const instruction_set& set, unsigned lanes) const;

  const lane_function& lane_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::SmallPtrSet<const Value*, 32> varying_;
  bool is_exact_ = true;
  bool has_math_ = false;
};

// In cycles, for one element.
work_estimate scalar_cycles(Function& function);

}  // namespace ufunc::tool::cpu
