// Takes the sites of one module through their steps, when a file is compiled and again at a link.
// lower_site.cpp and build_blocks.cpp have the steps of the two targets.
#pragma once

#include "../cpu/build_blocks.hpp"
#include "../gpu/compile_kernels.hpp"
#include "../sites/find_call_targets.hpp"
#include "../sites/find_sites.hpp"

namespace ufunc::tool {

struct built_site {
  found_site found;
  std::string bitcode;  // its module
  site_facts facts;     // as in that module, whereas `found` has only those known before extraction
  std::vector<std::string> symbols;  // the names of all that the module has from the file
  bool needs_debug_blocks = false;   // compile_sites then only plans its blocks
  bool calls_other_files = false;
  bool calls_through_pointers = false;
  std::string earlier_record;  // at a link, as for build_blocks
  lowered_site lowered;
  built_blocks blocks;
};

built_site take_site(const found_site& found, file_facts& facts, call_target_finder& finder,
                     step_runner& steps);

// `is_forced` asks for the CUDA even if nothing can compile it.
void lower_sites(std::span<built_site> sites, const kernel_compiler& compiler, bool is_forced,
                 step_runner& steps);

std::vector<lowered_site> lowered_of(std::span<const built_site> sites);

// It ends the names of the symbols that a site's blocks define.
inline std::string suffix_for_site(std::size_t index) { return ".ufunc" + std::to_string(index); }

// Gives the lowered sites their blocks, and returns their kernels.
std::vector<kernel_module> compile_sites(std::span<built_site> sites, const kernel_compiler& compiler,
                                         const std::string& file_name, step_runner& steps);

}  // namespace ufunc::tool
