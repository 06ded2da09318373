// Puts a unit and its table of addresses into the file's module. Both are ordinary data that no symbol names,
// so they pass through any linker and survive `strip`, and a library's interface stays as it was.
#pragma once

#include "make_unit.hpp"

namespace ufunc::tool {

detail::unit_id embed_unit(Module& file, const made_unit& unit);

// Code that gives the record which the link has made for one of the unit's sites, or else the earlier one.
Value* choose_record(ir_builder& b, detail::unit_id id, std::size_t site_index, Constant* earlier);

}  // namespace ufunc::tool
