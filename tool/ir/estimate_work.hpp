// Guesses how much work a function does, for the cost model and for the choice between vectors and scalars.
#pragma once

#include "ir.hpp"

#include <functional>

namespace ufunc::tool {

struct work_estimate {
  float cost = 0;
  bool is_firm = true;  // no loop's length, and no callee's work, had to be guessed
};

// Adds up `cost_of` each instruction, in callees too, weighing those in loops by how often they may run and
// leaving out those on the way to a throw.
// A branch for which `goes_one_way` is true shares its weight evenly among its ways; the others take all of
// them. The cost is at least that of the costliest path, on which code outside loops counts half.
work_estimate estimate_work(Function& function, const std::function<float(const Instruction&)>& cost_of,
                            const std::function<bool(const Instruction&)>& goes_one_way = nullptr);

// Instructions of a GPU, or roughly half-cycles of a CPU's vector unit.
float plain_cost(const Instruction& instruction);

// Whether the code says that the block is seldom run, as for the repair of a complex product that is NaN.
bool is_rarely_reached(const BasicBlock& block);

}  // namespace ufunc::tool
