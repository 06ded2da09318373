// Copies what a call site reaches into a module of its own. Runs before any LLVM pass has touched the file.
#pragma once

#include "find_call_targets.hpp"
#include "find_sites.hpp"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace ufunc::tool {

// The module is in the file's context. site_module.hpp says what it holds. `copies` maps the originals to
// their copies; metadata that it maps to itself beforehand is shared with the file. If `found_facts` is not
// null, it gets the facts that are attached to the module.
std::unique_ptr<Module> extract_site(const found_site& site, file_facts& file, call_target_finder& finder,
                                     llvm::ValueToValueMapTy& copies, site_facts* found_facts = nullptr);

// Whether a site may take a copy of the symbol's code or contents.
bool has_known_definition(const llvm::GlobalValue& symbol);

}  // namespace ufunc::tool
