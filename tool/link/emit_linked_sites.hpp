// Makes the object that gives a unit's sites their linked records.
#pragma once

#include "../records/build_sites.hpp"
#include "merge_units.hpp"

namespace ufunc::tool {

// `symbols` names each site's detail::linked_site. The module refers to nothing of the program's by name but
// what the system's libraries define.
std::unique_ptr<Module> emit_linked_sites(const merged_code& merged, const program_units& program,
                                          std::span<const built_site> sites,
                                          std::span<const std::string> symbols,
                                          std::span<const kernel_module> kernels);

}  // namespace ufunc::tool
