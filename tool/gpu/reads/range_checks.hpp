// The routes of an access whose targets are known when the site is built: each target has a copy on the GPU,
// and the kernel at most has to test that the address is inside one.
#pragma once

#include "access_builder.hpp"
#include "group_accesses.hpp"

namespace ufunc::tool {

// Where the copy of a region has the bytes that the pointer leads to on the host. Nothing is tested.
Value* in_copy(access_builder& b, int index, Value* pointer);

// Stops the element unless all the accesses of the group are in range, and returns the leader's address on
// the GPU. The builder must stand at the leader.
Value* check_range(access_builder& b, const access_group& group);

}  // namespace ufunc::tool
