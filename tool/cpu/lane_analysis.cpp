// See lane_analysis.hpp.
#include "lane_analysis.hpp"

#include "../ir/math_functions.hpp"
#include "adjacent_accesses.hpp"
#include "vector_math.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace ufunc::tool::cpu {
namespace {

// A core does about three simple instructions a cycle, but scalar math functions branch and stall.
float scalar_cycles_of(const Instruction& instruction) {
  const auto* call = dyn_cast<CallBase>(&instruction);
  const math_function* known = call != nullptr ? math_function_of(*call) : nullptr;
  if (known != nullptr && known->cost >= 10)
    return known->cost * (call->getType()->isFloatTy() ? 1.2F : 1.8F);
  const bool is_wide = instruction.getType()->getScalarSizeInBits() > 32;
  return plain_cost(instruction) * (is_wide ? 0.2F : 0.4F);
}

// Captured numbers, and those in an expression, are loaded once, before the loop over the elements.
bool is_hoisted_from_state(const Instruction& instruction) {
  const Value* address =
      isa<llvm::LoadInst>(instruction) ? llvm::getLoadStorePointerOperand(&instruction) : &instruction;
  return instruction.getParent()->isEntryBlock() && address->getType()->isPointerTy() &&
         address->stripInBoundsConstantOffsets() == instruction.getFunction()->getArg(0);
}

}  // namespace

work_estimate scalar_cycles(Function& function) { return estimate_work(function, scalar_cycles_of); }

lane_analysis::lane_analysis(const lane_function& lane)
    : lane_(lane), dominators_(*lane.function), loops_(dominators_) {
  find_varying_values();
  for (const Instruction& instruction : llvm::instructions(*lane.function)) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    const math_function* known = call != nullptr ? math_function_of(*call) : nullptr;
    has_math_ |= known != nullptr && known->origin == math_origin::own_rounded && varies(call);
    if (isa<llvm::FPMathOperator>(instruction) && instruction.hasAllowContract()) is_exact_ = false;
  }
}

// A phi where branches meet may differ between lanes even if its inputs do not. One at the head of a loop may
// not: all the lanes that are still in the loop have gone round equally often.
void lane_analysis::find_varying_values() {
  std::vector<const Value*> waiting;
  const llvm::Argument* next = lane_.function->arg_begin() + 1;
  for (const local_words& words : lane_.locals) {
    // The lanes of a for_each differ only in their last coordinate.
    const bool is_shared = is_loop_lane(*lane_.function) && &words != &lane_.locals.back();
    for (unsigned k = 0; words.is_read && k < words.count; ++k, ++next) {
      if (is_shared) continue;
      if (!words.is_span || (k == 0 && !lane_.shares_spans)) waiting.push_back(next);
    }
  }
  for (const Instruction& instruction : llvm::instructions(*lane_.function)) {
    const bool joins = isa<llvm::PHINode>(instruction) && !loops_.isLoopHeader(instruction.getParent());
    if (joins || isa<llvm::AllocaInst>(instruction) || callee_name(&instruction) == adjacent_marker)
      waiting.push_back(&instruction);
  }
  while (!waiting.empty()) {
    const Value* value = waiting.back();
    waiting.pop_back();
    if (varying_.insert(value).second) llvm::append_range(waiting, value->users());
  }
}

bool lane_analysis::runs_in_step(const llvm::Loop& loop) const {
  const BasicBlock* latch = loop.getLoopLatch();
  return loop.getExitingBlock() == latch &&
         !varies(cast<llvm::BranchInst>(latch->getTerminator())->getCondition());
}

BasicBlock* lane_analysis::twin_of(BasicBlock& block) const {
  const llvm::Loop* loop = loops_.getLoopFor(&block);
  if (block.isEntryBlock() || loops_.isLoopHeader(&block)) return nullptr;
  const llvm::DomTreeNode* above = dominators_.getNode(&block)->getIDom();
  while (loops_.getLoopFor(above->getBlock()) != loop) above = above->getIDom();
  // Can a lane get from there to the end of this trip round the loop, without passing the block?
  block_set seen{&block};
  std::vector<BasicBlock*> waiting{above->getBlock()};
  while (!waiting.empty()) {
    BasicBlock* from = waiting.back();
    waiting.pop_back();
    if (llvm::succ_empty(from)) return nullptr;
    for (BasicBlock* to : llvm::successors(from)) {
      if (loop != nullptr && (to == loop->getHeader() || !loop->contains(to))) return nullptr;
      if (seen.insert(to).second) waiting.push_back(to);
    }
  }
  return above->getBlock();
}

bool lane_analysis::runs_lane_by_lane(const CallBase& call) const {
  return varies(&call) && !is_annotation(call) && !callee_name(&call).starts_with("ufunc.") &&
         !has_vector_intrinsic(call) && !is_own_math(call);
}

float lane_analysis::vector_cycles(const Instruction& instruction, const instruction_set& set,
                                   unsigned lanes) const {
  const auto each_lane = [&](float cycles) { return static_cast<float>(lanes) * cycles; };
  if (instruction.getFunction() != lane_.function) return each_lane(scalar_cycles_of(instruction));
  if (is_hoisted_from_state(instruction)) return 0;
  if (!varies(&instruction)) return scalar_cycles_of(instruction);
  // SSE2 and NEON have no masked moves.
  if (adjacent_marker_of(instruction) != nullptr) return each_lane(set.register_bits > 128 ? 0.125F : 0.75F);
  if (isa<llvm::LoadInst>(instruction)) {
    const bool is_gathered = set.register_bits > 128 && instruction.getType()->getScalarSizeInBits() >= 32;
    return each_lane(is_gathered ? (set.has_mask_registers ? 1.25F : 1.75F) : 4);
  }
  if (isa<llvm::StoreInst>(instruction)) return each_lane(set.has_mask_registers ? 2 : 4);
  const bool is_hard = instruction.getType()->getScalarSizeInBits() > 64 ||
                       (instruction.isIntDivRem() && !isa<Constant>(instruction.getOperand(1))) ||
                       instruction.getOpcode() == Instruction::FRem;
  const auto* call = dyn_cast<CallBase>(&instruction);
  const bool is_vector_math = call != nullptr && is_own_math(*call);
  if (is_hard || (call != nullptr && runs_lane_by_lane(*call)))
    return each_lane(scalar_cycles_of(instruction) + 2);
  const float registers =
      std::max(1.0F, static_cast<float>(lanes * 32) / static_cast<float>(set.register_bits));
  const bool is_narrow =
      instruction.getType()->isIntegerTy() && instruction.getType()->getScalarSizeInBits() < 32;
  // SSE2 takes several instructions to blend, and to multiply integers.
  const bool is_lacking = !set.has_fma && (isa<llvm::PHINode, llvm::SelectInst>(instruction) ||
                                           instruction.getOpcode() == Instruction::Mul);
  const float each = is_vector_math ? (set.has_fma ? 0.6F : 1.2F) : (is_lacking ? 2 : 0.5F);
  return (isa<llvm::PHINode>(instruction) ? 1 : plain_cost(instruction)) * each * (is_narrow ? 1 : registers);
}

float lane_analysis::scalar_path_cycles() const {
  // A branch on the data is foreseen most of the time.
  constexpr float misprediction = 1.5F;
  const auto cost_of = [&](const Instruction& next) {
    // An address is worked out by the load itself.
    if (isa<llvm::GetElementPtrInst, llvm::SExtInst, llvm::ZExtInst>(next)) return 0.0F;
    if (next.getFunction() == lane_.function && is_hoisted_from_state(next)) return 0.0F;
    return scalar_cycles_of(next) + (isa<llvm::BranchInst>(next) && varies(&next) ? misprediction : 0);
  };
  return estimate_work(*lane_.function, cost_of, [](const Instruction& /*branch*/) { return true; }).cost;
}

vector_form lane_analysis::form_for(const instruction_set& set) const {
  unsigned floats = 0;
  unsigned doubles = 0;
  for (const Instruction& instruction : llvm::instructions(*lane_.function)) {
    floats += instruction.getType()->isFloatTy() ? 1 : 0;
    doubles += instruction.getType()->isDoubleTy() ? 1 : 0;
  }
  unsigned widest_word = 1;
  float shuffles = 0;
  for (const local_words& words : lane_.locals) {
    if (words.is_span && lane_.shares_spans) continue;
    widest_word = std::max(widest_word, words.bytes);
    shuffles += static_cast<float>(words.count * std::min(words.count, 4U)) *
                (words.is_read && words.is_written ? 1 : 0.5F);
  }
  const bool diverges =
      llvm::any_of(loops_.getLoopsInPreorder(), [&](const llvm::Loop* loop) { return !runs_in_step(*loop); });
  const bool is_plain_integer = floats + doubles == 0 && lane_.function->size() == 1;
  const unsigned lane_bits = is_plain_integer ? std::min(32U, 8 * widest_word) : 32;

  vector_form form{.lanes = set.register_bits / lane_bits, .mask_bits = doubles > floats ? 64 : lane_bits};
  // A loop's trips depend on one another, so one register's worth of lanes would leave the core waiting.
  // So does a math function's polynomial, or a long chain of divisions.
  const bool is_short = loops_.empty() && estimate_work(*lane_.function, plain_cost).cost <= 120;
  if ((loops_.empty() ? has_math_ || !is_short : !has_math_) && doubles <= floats) {
    // Padding a group takes longer than a short function does.
    if (is_short) form.few_lanes = form.lanes;
    form.lanes *= 2;
  }
  // Likewise a loop around vector math, which on an EPYC with AVX2 is a third faster in 16 lanes than in 8.
  if (!loops_.empty() && has_math_ && form.lanes < 16) form.lanes *= 2;
  if (set.has_mask_registers) form.mask_bits = 1;
  // A callee runs lane by lane, and so takes one way at its branches too.
  const float cycles =
      estimate_work(
          *lane_.function, [&](const Instruction& next) { return vector_cycles(next, set, form.lanes); },
          [&](const Instruction& branch) { return !varies(&branch); })
          .cost;
  form.cycles = ((diverges ? 1.4F : 1) * cycles + shuffles) / static_cast<float>(form.lanes);
  return form;
}

}  // namespace ufunc::tool::cpu
