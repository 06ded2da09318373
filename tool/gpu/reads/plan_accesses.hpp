// Chooses, for each load, store and copy, the cheapest way to its memory that is sure to be right.
#pragma once

#include "../../pointers/pointer_flow.hpp"

namespace ufunc::tool {

struct access {
  enum class route : std::uint8_t {
    direct,   // it is proved to be in the element's own memory, whose addresses are the GPU's
    proven,   // it is proved to be inside one object, of which the GPU has a copy
    checked,  // it should be in the element's own memory or in one of a few copies, and the kernel tests each
    looked_up,  // the kernel searches the snapshot for it
    refused,  // it writes the host's memory unlike a loop, or prints a string that would have to be looked up
  };

  Instruction* at = nullptr;
  unsigned operand = 0;     // the address
  Value* length = nullptr;  // in bytes, if that is not constant
  std::uint64_t bytes = 0;
  llvm::Align alignment = {};  // that the printed access may rely on
  bool writes = false;

  route way = route::direct;
  llvm::SmallVector<target, 1> hosts = {};  // where it may lead in the host's memory
  bool may_be_own = false;
  bool is_expected =
      true;  // all that it may read is known before the launch, so a failure is the program's fault
  bool checks_alignment = false;

  // A loop that reads at regular steps is checked once, before it starts, for its first and its last address.
  Instruction* before_loop = nullptr;
  Value* first_address = nullptr;
  Value* last_address = nullptr;
  Value* ends_on_a_step = nullptr;  // if it is not certain that the loop meets the value that ends it

  Value* address() const { return at->getOperand(operand); }
};

// Notes in the regions what is needed of each. A function's accesses come in an order in which those that
// dominate others are first. Loops must have preheaders.
std::vector<access> plan_accesses(pointer_flow& flow);

// If the instruction can only write host memory that a kernel cannot, a region that it may write. Else
// no_region.
int host_region_written(pointer_flow& flow, Instruction& instruction);

}  // namespace ufunc::tool
