// Tells the user what could not be built, and on request what was.
#pragma once

#include "cpu/build_blocks.hpp"
#include "gpu/lower_site.hpp"
#include "sites/find_sites.hpp"

#include <span>

namespace ufunc::tool {

// Prints errors and warnings as Clang would, each once. Returns false if there was an error.
bool report_problems(std::span<const lowered_site> lowered);

void report_sites(std::span<const found_site> sites, std::span<const lowered_site> lowered,
                  std::span<const built_blocks> blocks, const std::string& targets);

// One line, for last_run and --report.
std::string in_one_line(const problem& refusal);

}  // namespace ufunc::tool
