// Rewrites a site's accesses so that they reach the GPU's copies, while its pointers keep the host's
// addresses.
//
// A mapping gives the start and the size of a range of the host's memory, and the shift from there to its
// copy. Only the address that an access finally uses is shifted. plan_accesses.hpp chooses each access's
// route, group_accesses.hpp lets neighbours share one test, and range_checks.hpp and look_ups.hpp write the
// code.
//
// Take `v[i]`, for a captured vector of 100 floats at 0x5000, whose copy is at 0x9000. The kernel loads v's
// begin from the packet's copy of v, and gets the host's pointer, 0x5000. It adds the index as the host
// would, so i = 3 gives 0x500c. Only then does it test that the sum is within the 400 bytes of the table's
// mapping, and add the shift, 0x4000, to load from 0x900c. If the test fails, the element stops. So
// `&v[i] == p`, or returning `&v[i]`, means what it does on the host.
#pragma once

#include "packet.hpp"

namespace ufunc::tool {

// Fills in the captures, the packet's size and the traits that concern memory. Accesses that fail become
// stops.
packet_offsets translate_accesses(pointer_flow& flow, llvm::ArrayRef<Function*> entries,
                                  const site_facts& facts, lowered_site& lowered);

}  // namespace ufunc::tool
