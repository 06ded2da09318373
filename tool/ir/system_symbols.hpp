// Which symbols belong to the system's own libraries, whose code no user can export.
#pragma once

#include <string_view>

namespace ufunc::tool {

// Whether the C library, the C++ runtime or ufunc's runtime defines it.
bool is_system_symbol(std::string_view name);

}  // namespace ufunc::tool
