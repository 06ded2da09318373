// A unit as it is stored in a binary. docs/architecture.md gives the layout.
#pragma once

#include "../facts/unit_facts.hpp"
#include "../ir/ir.hpp"

#include <ufunc/detail/seams/linked_site.hpp>

#include <span>

namespace ufunc::tool {

inline constexpr llvm::StringLiteral units_section = "ufunc_units";

// A unit's index lets the link choose units without opening them. Each key leads to a symbol of the unit.
struct index_entry {
  std::string key;
  std::string symbol;
};

// The unit has sites, so its entry needs no symbol.
inline constexpr llvm::StringLiteral sites_key = "sites";
// The unit defines the name.
std::string definition_key(StringRef name);
// The unit takes the address of a function of this type.
std::string pointer_key(const llvm::FunctionType& type);
// The unit has a virtual table that serves calls on this class. Empty for a class that no other file can
// name.
std::string class_key(const llvm::Metadata& class_id);

struct stored_unit {
  detail::unit_id id{};
  std::vector<std::pair<StringRef, StringRef>> index;
  StringRef compressed;
  std::size_t bitcode_bytes = 0;
};

struct opened_unit {
  std::unique_ptr<Module> module;
  unit_facts facts;
};

detail::unit_id hash_of(StringRef bytes);

// Returns the bytes and their id.
std::pair<std::string, detail::unit_id> pack_unit(Module& module, const unit_facts& facts,
                                                  std::span<const index_entry> index);

// The units of one binary's section, which they refer to. If some cannot be read, `fault` says why.
std::vector<stored_unit> units_in(StringRef section, std::string& fault);

opened_unit open_unit(const stored_unit& stored, llvm::LLVMContext& context);

// The symbol of the detail::linked_site that the link may define for one of a unit's sites.
std::string linked_site_symbol(detail::unit_id id, std::size_t site_index);

}  // namespace ufunc::tool
