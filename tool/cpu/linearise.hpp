// Runs a lane function for a group of lanes at once. Branches become masks, and a loop goes on while any lane
// is still in it.
#pragma once

#include "widen.hpp"

#include <map>

namespace ufunc::tool::cpu {

struct group_results {
  std::map<std::pair<std::uint64_t, std::uint64_t>, Value*> words;  // by slot and word
  Value* stored = nullptr;
};

// Emits at the builder's position, and leaves the builder after it. `arguments` are those of the lane
// function, as vectors if they vary. If a lane gives up, the code jumps to `give_up`, having written nothing.
// That block starts with a phi, which gets a bit for each such lane.
group_results linearise(ir_builder& builder, const lane_analysis& analysis, const instruction_set& set,
                        const vector_form& form, llvm::ArrayRef<Value*> arguments, BasicBlock* give_up);

// Checks a function that holds such code, and tidies it. `passes` must turn its variables into registers.
void finish_vector_code(Function& code, StringRef passes);

}  // namespace ufunc::tool::cpu
