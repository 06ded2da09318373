// Makes one branch of range checks that follow one another and do not depend on one another, such as the
// eight on `heights` in `sum += heights[corners[8 * cell + k]]`. NVRTC moves each load down to the branch
// that needs it, so with a branch for each check, a thread would wait for its indices one after another.
#pragma once

#include "../../ir/ir.hpp"

namespace ufunc::tool {

// An element still takes the stop of the first check that it fails.
void join_checks(Function& function);

}  // namespace ufunc::tool
