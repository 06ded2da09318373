// All the units of a linked program, and the rules by which a name in one of them finds its definition.
#pragma once

#include "binaries.hpp"

#include <deque>
#include <set>

namespace ufunc::tool {

struct program_unit {
  const stored_unit* stored = nullptr;
  std::size_t binary_index = 0;
  bool is_users_own = false;  // its object was named in the command, and so is no part of a library
};

struct indexed_symbol {
  const program_unit* unit;
  StringRef name;  // in the unit's module
};

class program_units {
 public:
  // The first binary is the link's output.
  program_units(std::span<const binary> binaries, const link_inputs& inputs);

  const std::deque<program_unit>& all() const { return units_; }
  const binary& binary_of(const program_unit& unit) const { return binaries_[unit.binary_index]; }
  bool has_exports() const { return has_exports_; }
  std::span<const indexed_symbol> with_key(StringRef key) const;

  // Whether the name means the same to that unit as to other binaries, as opposed to its own binary alone.
  bool is_shared(StringRef name, const program_unit& user) const;
  // Whether the unit's own definition of the name is sure to be the one that its code reaches.
  bool keeps_own_definition(StringRef name, const program_unit& user) const;
  // The exported definition that the linker and the loader give that unit, if it is certain.
  std::optional<indexed_symbol> definition_of(StringRef name, const program_unit& user) const;

 private:
  std::optional<std::size_t> defining_binary(StringRef name, const program_unit& user) const;

  std::span<const binary> binaries_;
  std::vector<std::string> wrapped_;
  bool allows_duplicates_;
  std::deque<program_unit> units_;
  llvm::StringMap<std::vector<indexed_symbol>> index_;
  bool has_exports_ = false;
};

}  // namespace ufunc::tool
