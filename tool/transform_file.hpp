// What ufuncc does to one file, between Clang's front end and its back end.
#pragma once

#include "driver/options.hpp"
#include "front/compile_file.hpp"

namespace ufunc::tool {

verdict transform_file(llvm::Module& file, file_facts& facts, const options& chosen);

}  // namespace ufunc::tool
