// Debug information for the functions that the tool has made of the user's code.
#pragma once

#include "../facts/site_facts.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool::cpu {

enum class line_detail : std::uint8_t {
  // For a profiler. Inlined library code counts for the user's line that calls it, and a block's own loop for
  // the first line of the site's function.
  users_lines,
  // For a debugger. A block's own loop has no line, so that no breakpoint falls there.
  all_lines,
};

// The user's code then shows as inlined into each of them.
void describe_blocks(Module& module, const site_facts& facts, line_detail detail);

}  // namespace ufunc::tool::cpu
