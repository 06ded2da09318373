// Writes the constants of record.hpp into the file's module, and hands each call site its own.
#pragma once

#include "cpu/build_blocks.hpp"
#include "gpu/compile_kernels.hpp"
#include "sites/find_sites.hpp"

namespace ufunc::tool {

// The first three lists are parallel. Also makes the file install the runtime before its other initialisers.
void emit_records(llvm::Module& file, std::span<const found_site> sites,
                  std::span<const lowered_site> lowered, std::span<const built_blocks> blocks,
                  std::span<const kernel_module> modules);

}  // namespace ufunc::tool
