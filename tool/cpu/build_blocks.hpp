// Makes the CPU blocks of a file's call sites: each body as a loop for each of the host's instruction sets,
// and one for threads that have floating-point traps on.
#pragma once

#include "../settings/steps.hpp"

#include <ufunc/detail/seams/record.hpp>

#include <array>
#include <string>
#include <vector>

namespace ufunc::tool {

struct built_block {
  // Of the detail::cpu_block_functions in the code; empty for null.
  std::string symbol;
  std::string shared_symbol;
  std::string rows_symbol;
  int least_row_items = 0;
  float cycles = 0;
  bool is_firm = false;
  bool writes_globals = false;
  bool is_pure = false;
};

struct built_blocks {
  std::vector<std::array<built_block, detail::cpu_block_count>> bodies;  // parallel to site_facts::bodies
  std::string bitcode;                    // already optimised; all that it defines is local to the file
  std::vector<std::string> used_symbols;  // of the program's
  bool has_math = false;
  bool has_guesses = false;  // of a plan: calls through pointers are to be spelt out
  std::string report;  // for --report, one line: the vector widths, or the line that kept the site scalar
};

// The names of all that the code defines have `suffix`. The program must link -lm.
// At a link, `earlier_record` is the symbol of the record that the site got when its file was compiled. That
// one's blocks call the exported functions themselves, and serve as the scalar code.
built_blocks build_blocks(std::string_view site_bitcode, const std::string& suffix, step_runner& steps,
                          const std::string& earlier_record, bool has_kernel);

// For a debug build: all that only optimised code can show. The blocks have no code or symbols yet.
built_blocks plan_debug_blocks(std::string_view site_bitcode, step_runner& steps);

}  // namespace ufunc::tool
