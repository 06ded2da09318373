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

// The divisions of floats, in one trip of a loop, whose divisor is loaded from `given`, and so is the same in
// every trip.
std::vector<Instruction*> divisions_by_given(Function& trip, const llvm::Argument& given);

// Makes them quick. One whose result may then be wrong clears the byte at `is_sure`.
void use_quick_quotients(llvm::ArrayRef<Instruction*> divisions, Value* is_sure);

// Whether a scatter's update does nothing to its target but add to it, once, a value that does not depend on
// it.
detail::algebra algebra_of_update(Function& update, const detail::slot& target);

}  // namespace ufunc::tool
