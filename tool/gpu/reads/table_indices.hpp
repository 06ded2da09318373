// Spells each address in a table as its start, plus one scaled index, plus a constant. The optimiser leaves
// those parts in any order, and only in this one can neighbouring loads share a check, as in `corners[8 *
// cell + k]`.
#pragma once

#include "../../pointers/pointer_flow.hpp"

namespace ufunc::tool {

// It outdates the flow.
void spell_out_table_indices(pointer_flow& flow);

}  // namespace ufunc::tool
