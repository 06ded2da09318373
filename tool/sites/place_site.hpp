// Finds the user's line for a site whose function is not the user's, such as that of ufunc::add.
#pragma once

#include "../facts/file_facts.hpp"

namespace ufunc::tool {

// The first line of the user's code that leads to the function, through libraries only. Its file is empty if
// there is none.
source_location first_users_call(const llvm::Function& function, file_facts& facts);

}  // namespace ufunc::tool
