// Narrows a lane function down to the paths that masks can follow. A lane that comes to any other gives up,
// and scalar code runs its element.
#pragma once

#include "lane_function.hpp"

namespace ufunc::tool::cpu {

// Beyond this, vector code takes long to build.
inline constexpr unsigned most_lane_instructions = 8000;

// For the paths that cannot return.
void give_up_instead_of_failing(Function& lane);

// Each returns what no element can avoid, if there is such a thing. The first inlines callees for as long as
// the function is not too large, so that they get vectors too.
std::optional<obstacle> inline_hot_callees(lane_function& lane);
std::optional<obstacle> give_up_at_obstacles(lane_function& lane);

}  // namespace ufunc::tool::cpu
