// Prints an optimised site as CUDA C++ over prelude.cuh: a variable for each value, and a goto for each
// branch.
#pragma once

#include "../../facts/site_facts.hpp"
#include "../../stops/calls.hpp"
#include "../reads/packet.hpp"

namespace ufunc::tool {

struct printed_site {
  llvm::ArrayRef<Function*> functions;  // the entries first
  std::size_t entry_count;
  std::string_view before_last_entry;  // CUDA text, which may call the other entries
  const packet_offsets& offsets;
  const call_facts& calls;
  std::uint32_t too_deep;  // the code for a recursion that has used `recursion_bytes` of stack
  std::uint32_t recursion_bytes;
  bool has_scratch_space;  // which each inlined copy of a body would have again
  const site_facts& facts;
  bool keeps_lines;  // for the GPU's debuggers and profilers
};

// A line comment, whatever the text holds.
std::string as_comment(StringRef text);

// Throws a refusal for an instruction or a type that it does not know.
std::string print_site(const printed_site& site, const std::string& name_space);

}  // namespace ufunc::tool
