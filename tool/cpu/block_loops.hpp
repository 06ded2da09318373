// The loops around a body. Each has the type of a detail::block_function, but for the scalar range.
#pragma once

#include "lane_analysis.hpp"

namespace ufunc::tool::cpu {

// void (state, locals, end, stored, begin): one element after another.
Function* make_scalar_range(Function& entry, const site_body& body);

Function* make_scalar_block(Function& scalar_range);

// `scalar_range` takes the groups in which a lane gives up, and the last few elements if that changes no
// bits.
Function* make_vector_block(const lane_analysis& analysis, const instruction_set& set,
                            const vector_form& form, Function& scalar_range);

}  // namespace ufunc::tool::cpu
