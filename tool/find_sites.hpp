// Finds a file's call sites, and reads what the headers say of each.
#pragma once

#include "ir/ir.hpp"
#include "site.hpp"

namespace ufunc::tool {

// Also turns the annotations of UFUNC and of fast math into the attributes of extract_site.hpp.
std::vector<site> find_sites(Module& file, file_facts& facts);

// "angle", or "the function" for a lambda or a function object.
std::string name_in_messages(const llvm::DISubprogram& function);

}  // namespace ufunc::tool
