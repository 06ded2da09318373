// Finds a file's call sites, and reads what the headers say of each.
#pragma once

#include "../facts/file_facts.hpp"
#include "../ir/ir.hpp"

namespace ufunc::tool {

struct found_site {
  CallBase* marker = nullptr;       // the call to ufunc_record_for_site
  Constant* description = nullptr;  // the detail::site
  std::vector<Function*> runs;      // of its bodies: bool(const void* state, void* const* locals)
  int state_layout = no_layout;     // among the file's
  site_facts facts;                 // so far only its family, algebra, name, location and bodies
};

// Also turns the annotations of UFUNC and of the tags into the attributes of site_module.hpp.
std::vector<found_site> find_sites(Module& file, source_facts& facts);

// "angle", or "the function" for a lambda or a function object.
std::string name_in_messages(const llvm::DISubprogram& function);

}  // namespace ufunc::tool
