// What a GPU has instructions for, and the function spells out at length.
#pragma once

#include "../ir/ir.hpp"

#include <ufunc/detail/seams/site.hpp>

namespace ufunc::tool {

// Under fast math: fuses multiplications into additions, since NVRTC is told never to.
void fuse_multiply_adds(Function& function);

// Under fast math a division by a square root becomes a multiplication by the reciprocal one. Otherwise only
// a float's `1 / sqrt(x)` is shortened, and keeps its bits.
void use_reciprocal_roots(Function& function);

// Whether a scatter's update does nothing to its target but add to it, once, a value that does not depend on
// it.
detail::algebra algebra_of_update(Function& update, const detail::slot& target);

}  // namespace ufunc::tool
