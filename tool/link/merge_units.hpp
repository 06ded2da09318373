// Gathers the sites of one unit, and all the exported code that they may reach, into a module that looks as
// if it had been a single file.
#pragma once

#include "../sites/find_sites.hpp"
#include "program_units.hpp"

#include <llvm/ADT/StringSet.h>

namespace ufunc::tool {

// Where the program's address of a symbol is.
struct table_entry {
  std::uint32_t unit;  // in merged_code::units
  std::uint32_t entry;
};

class merged_code final : public file_facts {
 public:
  std::unique_ptr<Module> module;
  unit_facts home;                // of the sites' unit
  std::vector<found_site> sites;  // parallel to home.sites
  std::vector<const program_unit*> units;
  llvm::StringMap<table_entry> addresses;
  llvm::StringSet<> imports;  // the functions whose code is from other units
  // Those of them that the loader finds by name, each with its unit's place in `units`.
  std::vector<std::pair<std::string, std::uint32_t>> shared_functions;

  std::vector<object_layout> layouts;
  llvm::StringMap<int> global_layouts;
  llvm::StringSet<> pointer_returners;
  llvm::StringSet<> named_at_home;
  llvm::StringSet<> library_files;
  llvm::StringSet<> own_files;  // the others of the user's own units

  const object_layout& layout(int index) const override { return layouts[static_cast<std::size_t>(index)]; }
  int layout_of(const GlobalVariable& variable) override {
    return global_layouts.try_emplace(variable.getName(), no_layout).first->second;
  }
  bool returns_pointer(const Function& function) override {
    return pointer_returners.contains(function.getName());
  }
  bool is_others(const GlobalVariable& variable) override {
    return !named_at_home.contains(variable.getName());
  }
  bool is_library(std::string_view file) override { return library_files.contains(file); }
  bool is_imported(std::string_view file) override { return !is_library(file) && !own_files.contains(file); }
};

merged_code merge_units(const program_unit& home, const program_units& program, llvm::LLVMContext& context);

}  // namespace ufunc::tool
