// Without -fopenmp, Clang passes over `#pragma omp atomic` in silence. The body of a for_each still runs in
// parallel, and would lose updates.
#pragma once

#include "../facts/unit_facts.hpp"
#include "find_sites.hpp"

namespace ufunc::tool {

// An error for each such pragma that the site reaches, if it is a loop.
std::vector<message> find_ignored_atomics(const found_site& site, source_facts& facts);

}  // namespace ufunc::tool
