// Writes the constants of record.hpp into a module.
#pragma once

#include "build_sites.hpp"

namespace ufunc::tool {

// Returns each site's record.
std::vector<Constant*> emit_records(Module& file, std::span<const built_site> sites,
                                    std::span<const kernel_module> modules);

}  // namespace ufunc::tool
