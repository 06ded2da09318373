// A form of a body in which the trips of its loops over spans are the lanes. See rows/split_loops.hpp.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/instruction_sets.hpp"

namespace ufunc::tool::cpu {

// A copy of the entry, or null if no loop would gain. Its spans must be shorter than detail::row_bytes_limit.
// `are_outputs_protected` says that no other pointer can lead into a written span.
Function* make_rows_entry(Function& entry, const site_facts& facts, const instruction_set& set,
                          bool are_outputs_protected);

}  // namespace ufunc::tool::cpu
