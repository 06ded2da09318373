// Replaces by plain IR the intrinsics and the inline assembly of the host's processor.
#pragma once

#include "../ir/ir.hpp"

namespace ufunc::tool {

// Those that it does not know are left for the printer to refuse.
void replace_machine_code(Module& module);

}  // namespace ufunc::tool
