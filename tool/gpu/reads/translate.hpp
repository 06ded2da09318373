// Rewrites a site's accesses so that they reach the GPU's copies, while its pointers keep the host's
// addresses.
//
// Take `v[i]`, for a captured vector. The kernel loads v's begin from the image's copy of v, and gets the
// host's pointer; it adds the index, as the host would. Only then does it test the sum against the table's
// mapping, and add the mapping's shift to find the item. So `&v[i] == p`, or returning `&v[i]`, means what it
// does on the host.
#pragma once

#include "image.hpp"

namespace ufunc::tool {

// Fills in the captures, the image's size and the traits that concern memory. Accesses that fail become
// stops.
image_offsets translate_accesses(pointer_flow& flow, llvm::ArrayRef<Function*> entries,
                                 const site_facts& facts, lowered_site& lowered);

}  // namespace ufunc::tool
