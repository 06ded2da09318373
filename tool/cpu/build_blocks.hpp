// Makes the CPU blocks of a file's call sites: each body as a loop for SSE2, AVX2 and AVX-512.
#pragma once

#include "../site.hpp"

#include <array>
#include <string>
#include <vector>

namespace llvm {
class Constant;
class Module;
}  // namespace llvm

namespace ufunc::tool {

struct built_block {
  llvm::Constant* run = nullptr;  // in the file's module: the address of a detail::block_function
  float cycles = 0;
  bool is_firm = false;
};

struct built_blocks {
  std::vector<std::array<built_block, detail::isa_count>> bodies;  // parallel to site::bodies
  std::string report;  // for --report, one line: the vector widths, or the line that kept the site scalar
};

// Adds the blocks to the file's module, already optimised. Call it before any LLVM pass has run on that
// module, and while the sites' `run` functions are still in it. The program must link -lmvec and -lm.
built_blocks build_blocks(const site& call_site, file_facts& facts);

}  // namespace ufunc::tool
