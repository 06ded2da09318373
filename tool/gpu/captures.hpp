// Decides what a kernel needs of the host's memory, and where that goes in the image of the state.
#pragma once

#include "globals.hpp"
#include "pointer_flow.hpp"
#include "refusal.hpp"

namespace ufunc::tool {

// After optimisation. The state, and each object behind a reference that is read at a fixed place, becomes a
// global of the module, so that a kernel finds it without a pointer.
void name_captured_objects(region_table& regions, llvm::ArrayRef<Function*> entries,
                           const object_layout& state);

// Marks the regions that are followed. Refuses writes to the host's memory, and pointers that lead elsewhere.
void check_memory_accesses(region_table& regions, pointer_flow& flow);

// Where each global of the module lies in the image.
using image_offsets = llvm::DenseMap<const Value*, std::uint32_t>;

// Fills in the captures and the size of the image.
image_offsets lay_out_image(region_table& regions, Module& file, const guard_names& guards,
                            lowered_site& lowered);

}  // namespace ufunc::tool
