// In a loop, neighbouring lanes have neighbouring positions. This finds the loads and stores whose lanes then
// have neighbouring addresses, as in `a[i + 1]`, so that they need no gather or scatter.
//
// Each step of such an address is repeated for the first lane and for the last. Where a step has 32 bits and
// may wrap, or a stride is not a constant, the vector code compares the two before it relies on them.
#pragma once

#include "lane_function.hpp"

namespace ufunc::tool::cpu {

// Puts an adjacent_marker before each.
void mark_adjacent_accesses(lane_function& lane);

// The marker of a load or a store, or null.
const CallBase* adjacent_marker_of(const Instruction& access);

}  // namespace ufunc::tool::cpu
