// See adjacent_accesses.hpp.
#include "adjacent_accesses.hpp"

#include "../ir/passes.hpp"
#include "lane_analysis.hpp"

#include <llvm/ADT/PostOrderIterator.h>

namespace ufunc::tool::cpu {
namespace {

// How a value changes from each lane to the next.
struct progression {
  std::optional<std::uint64_t> step = 0;  // nothing if it is known only when the code runs
  bool may_wrap = false;

  bool is_uniform() const { return step == 0U; }
  progression times(std::uint64_t factor) const {
    return {step ? std::optional(*step * factor) : std::nullopt, may_wrap};
  }
};

// Two wraps could undo each other in the last lane, and not in those before it.
std::optional<progression> sum_of(const progression& left, const progression& right) {
  const bool may_wrap = left.may_wrap || right.may_wrap;
  if (may_wrap && !left.is_uniform() && !right.is_uniform()) return std::nullopt;
  return progression{left.step && right.step ? std::optional(*left.step + *right.step) : std::nullopt,
                     may_wrap};
}

class adjacency_finder {
 public:
  explicit adjacency_finder(lane_function& lane) : function_(*lane.function), analysis_(lane) {
    const auto last = static_cast<unsigned>(function_.arg_size() - 1);
    known_[function_.getArg(last - 2)] = {{1}, {function_.getArg(last - 1), function_.getArg(last)}};
  }

  void run() {
    for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(&function_)) {
      for (Instruction& instruction : *block) {
        if (llvm::getLoadStorePointerOperand(&instruction) != nullptr) {
          mark(instruction);
        } else if (analysis_.varies(&instruction)) {
          follow(instruction);
        }
      }
    }
  }

 private:
  struct followed {
    progression change;
    std::array<Value*, 2> ends;  // in the first lane and in the last
  };

  progression change_of(Value* value) const {
    return analysis_.varies(value) ? known_.find(value)->second.change : progression{};
  }

  std::optional<progression> change_of_address(llvm::GetElementPtrInst& address) const {
    scaled_indices indices;
    llvm::APInt offset(64, 0);
    if (!address.collectOffset(function_.getParent()->getDataLayout(), 64, indices, offset))
      return std::nullopt;
    std::optional<progression> total = change_of(address.getPointerOperand());
    for (const auto& [index, scale] : indices) {
      if (!total || !index->getType()->isIntegerTy(64)) return std::nullopt;
      total = sum_of(*total, change_of(index).times(scale.getZExtValue()));
    }
    return total;
  }

  // LLVM spells a conversion from 32 bits as shifts or a mask.
  static std::optional<progression> narrowed(const progression& given, unsigned opcode,
                                             const llvm::APInt& by) {
    if (!given.step || by.getBitWidth() != 64) return std::nullopt;
    const std::uint64_t low_bits = opcode == Instruction::And ? by.countr_zero() : by.getZExtValue();
    const bool keeps_enough = opcode != Instruction::And || (by.isShiftedMask() && by.popcount() >= 32);
    if (!keeps_enough || low_bits > 32 || *given.step % (std::uint64_t{1} << low_bits) != 0)
      return std::nullopt;
    return progression{opcode == Instruction::And ? *given.step : *given.step >> low_bits, true};
  }

  std::optional<progression> change_of_result(Instruction& instruction) const {
    if (auto* address = dyn_cast<llvm::GetElementPtrInst>(&instruction)) return change_of_address(*address);
    if (!instruction.getType()->isIntegerTy(32) && !instruction.getType()->isIntegerTy(64))
      return std::nullopt;
    if (isa<llvm::TruncInst, llvm::FreezeInst>(instruction)) return change_of(instruction.getOperand(0));
    if (isa<llvm::SExtInst, llvm::ZExtInst>(instruction))
      return progression{change_of(instruction.getOperand(0)).step, true};
    if (!instruction.isBinaryOp()) return std::nullopt;
    const progression left = change_of(instruction.getOperand(0));
    const progression right = change_of(instruction.getOperand(1));
    const auto* fixed = dyn_cast<llvm::ConstantInt>(instruction.getOperand(1));
    switch (instruction.getOpcode()) {
      case Instruction::Or:
        return cast<llvm::PossiblyDisjointInst>(instruction).isDisjoint() ? sum_of(left, right)
                                                                          : std::nullopt;
      case Instruction::Add: return sum_of(left, right);
      case Instruction::Sub: return sum_of(left, right.times(~std::uint64_t{0}));
      case Instruction::Mul:
        if (fixed != nullptr) return left.times(static_cast<std::uint64_t>(fixed->getSExtValue()));
        if (analysis_.varies(instruction.getOperand(0)) && analysis_.varies(instruction.getOperand(1)))
          return std::nullopt;
        return progression{std::nullopt, left.may_wrap || right.may_wrap};
      case Instruction::Shl:
        if (fixed == nullptr || fixed->uge(64)) return std::nullopt;
        return left.times(std::uint64_t{1} << fixed->getZExtValue());
      case Instruction::AShr:
      case Instruction::LShr:
      case Instruction::And:
        return fixed != nullptr ? narrowed(left, instruction.getOpcode(), fixed->getValue()) : std::nullopt;
      default: return std::nullopt;
    }
  }

  void follow(Instruction& instruction) {
    const auto is_followed = [&](Value* operand) {
      return !analysis_.varies(operand) || known_.contains(operand);
    };
    if (isa<llvm::PHINode>(instruction) || !llvm::all_of(instruction.operands(), is_followed)) return;
    const std::optional<progression> change = change_of_result(instruction);
    // A value that varies only by its wraps must not pass for one that is the same in all lanes.
    if (!change || change->is_uniform()) return;
    followed made{*change, {}};
    for (const auto [side, end] : llvm::enumerate(made.ends)) {
      // The lanes at the ends may be idle, and what holds of the others need not hold of them.
      Instruction* copy =
          instruction.getOpcode() == Instruction::Or
              ? llvm::BinaryOperator::CreateAdd(instruction.getOperand(0), instruction.getOperand(1))
              : instruction.clone();
      copy->dropPoisonGeneratingAnnotations();
      for (llvm::Use& operand : copy->operands()) {
        if (analysis_.varies(operand)) operand.set(known_[operand].ends[side]);
      }
      end = ir_builder(&instruction).Insert(copy);
    }
    known_[&instruction] = made;
  }

  void mark(Instruction& access) {
    llvm::Use& address = access.getOperandUse(isa<llvm::StoreInst>(access) ? 1 : 0);
    const auto found = known_.find(address);
    Type* type = llvm::getLoadStoreType(&access);
    const std::uint64_t bits = function_.getParent()->getDataLayout().getTypeSizeInBits(type);
    if (found == known_.end() || bits < 8 || bits > 64 || !llvm::isPowerOf2_64(bits)) return;
    const auto& [change, ends] = found->second;
    if (change.step && *change.step != bits / 8) return;
    ir_builder b(&access);
    Function* marker =
        declare_marker(*function_.getParent(), adjacent_marker, b.getPtrTy(),
                       {b.getPtrTy(), b.getPtrTy(), b.getPtrTy()}, llvm::MemoryEffects::none());
    Value* const none = Constant::getNullValue(b.getPtrTy());
    const bool is_proved = change.step && !change.may_wrap;
    address.set(
        b.CreateCall(marker, {ends[0], is_proved ? none : ends[1], is_proved ? none : address.get()}));
  }

  Function& function_;
  lane_analysis analysis_;
  llvm::DenseMap<Value*, followed> known_;
};

}  // namespace

void mark_adjacent_accesses(lane_function& lane) {
  adjacency_finder(lane).run();
  run_passes(*lane.function, "dce");
}

const CallBase* adjacent_marker_of(const Instruction& access) {
  const Value* address = llvm::getLoadStorePointerOperand(&access);
  return address != nullptr && callee_name(address) == adjacent_marker ? cast<CallBase>(address) : nullptr;
}

}  // namespace ufunc::tool::cpu
