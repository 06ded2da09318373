// Finds what would keep a reproducible site from giving the same bits on every machine.
#pragma once

#include "../facts/lowered_site.hpp"

namespace ufunc::tool {

// Each problem is an error, whether or not the build makes kernels. A linked site has exported code in it.
std::vector<problem> what_cannot_be_reproduced(std::string_view site_bitcode, bool is_linked);

}  // namespace ufunc::tool
