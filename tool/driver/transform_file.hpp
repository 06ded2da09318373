// What ufuncc does to one file, between Clang's front end and its back end.
#pragma once

#include "../front/compile_file.hpp"
#include "../settings/options.hpp"

namespace ufunc::tool {

verdict transform_file(llvm::Module& file, source_facts& facts, back_end& rest, const options& chosen);

// For a file that is exported, and does not include ufunc. If it stops, `obstacle` says why.
verdict export_file(llvm::Module& file, source_facts& facts, const options& chosen, std::string& obstacle);

}  // namespace ufunc::tool
