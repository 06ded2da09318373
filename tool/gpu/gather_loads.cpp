// See gather_loads.hpp.
#include "gather_loads.hpp"

#include <llvm/ADT/MapVector.h>

#include <map>

namespace ufunc::tool {
namespace {

// More values than this would not stay in a thread's registers.
constexpr std::size_t most_gathered_loads = 48;

// Instructions that write nothing, so that any order which keeps their operands first is right.
class stretch {
 public:
  bool is_full() const { return loads_.size() >= most_gathered_loads; }

  void add(Instruction& instruction) {
    unsigned depth = 0;
    for (Value* operand : instruction.operands()) depth = std::max(depth, depths_.lookup(operand));
    if (isa<llvm::LoadInst>(instruction)) loads_.emplace(++depth, &instruction);
    depths_[&instruction] = depth;
  }

  // Puts the loads first, and what they do not need after them.
  void rearrange_before(Instruction& end) {
    for (const auto& [depth, load] : loads_) place(load, end);
    for (const auto& [instruction, depth] : depths_) place(instruction, end);
    *this = {};
  }

 private:
  void place(Value* value, Instruction& end) {
    if (!depths_.contains(value) || !placed_.insert(value).second) return;
    for (Value* operand : cast<Instruction>(value)->operands()) place(operand, end);
    cast<Instruction>(value)->moveBefore(*end.getParent(), end.getIterator());
  }

  llvm::MapVector<Value*, unsigned> depths_;     // the longest chain of loads that ends with each
  std::multimap<unsigned, Instruction*> loads_;  // by depth, and then in the order of the source
  llvm::SmallPtrSet<Value*, 32> placed_;
};

}  // namespace

void gather_loads(Function& function) {
  stretch current;
  for (Instruction* instruction : all_of_kind<Instruction>(function)) {
    const bool stays = instruction->mayHaveSideEffects() || instruction->isTerminator() ||
                       isa<llvm::PHINode, llvm::AllocaInst>(instruction);
    if (stays || current.is_full()) current.rearrange_before(*instruction);
    if (!stays) current.add(*instruction);
  }
}

}  // namespace ufunc::tool
