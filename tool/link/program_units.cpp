// See program_units.hpp.
#include "program_units.hpp"

#include <map>

namespace ufunc::tool {

program_units::program_units(std::span<const binary> binaries, const link_inputs& inputs)
    : binaries_(binaries), wrapped_(inputs.wrapped), allows_duplicates_(inputs.allows_duplicates) {
  std::set<detail::unit_id> users_own;
  for (const std::string& file : inputs.files) {
    const std::optional<binary> object = file.ends_with(".o") ? binary::open(file) : std::nullopt;
    if (!object) continue;
    for (const stored_unit& stored : object->units()) users_own.insert(stored.id);
  }
  for (const auto [binary_index, next] : llvm::enumerate(binaries)) {
    std::map<detail::unit_id, int> copies;
    for (const stored_unit& stored : next.units()) ++copies[stored.id];
    for (const stored_unit& stored : next.units()) {
      // The runtime could not tell two copies' tables apart.
      if (copies[stored.id] > 1) continue;
      const program_unit& unit = units_.emplace_back(
          program_unit{&stored, binary_index, binary_index == 0 && users_own.contains(stored.id)});
      for (const auto& [key, name] : stored.index) {
        index_[key].push_back({&unit, name});
        has_exports_ |= key != sites_key;
      }
    }
  }
}

std::span<const indexed_symbol> program_units::with_key(StringRef key) const {
  const auto found = index_.find(key);
  return found != index_.end() ? std::span(found->second) : std::span<const indexed_symbol>{};
}

bool program_units::is_shared(StringRef name, const program_unit& user) const {
  return binary_of(user).shares(name) != binary::sharing::absent;
}

std::optional<std::size_t> program_units::defining_binary(StringRef name, const program_unit& user) const {
  if (!is_shared(name, user)) return user.binary_index;
  const auto defines = [&](const binary& next) { return next.shares(name) >= binary::sharing::defines; };
  const auto first = static_cast<std::size_t>(llvm::find_if(binaries_, defines) - binaries_.begin());
  // A library that has its own definition too may have been linked so as to prefer that.
  if (first == binaries_.size() || (first != user.binary_index && defines(binary_of(user))))
    return std::nullopt;
  return binaries_[first].shares(name) == binary::sharing::defines ? std::optional(first) : std::nullopt;
}

bool program_units::keeps_own_definition(StringRef name, const program_unit& user) const {
  return defining_binary(name, user) == user.binary_index;
}

std::optional<indexed_symbol> program_units::definition_of(StringRef name, const program_unit& user) const {
  const std::span<const indexed_symbol> definitions = with_key(definition_key(name));
  if (definitions.empty() || llvm::is_contained(wrapped_, name)) return std::nullopt;
  const std::optional<std::size_t> binary_index = defining_binary(name, user);
  if (binary_index == 0 && allows_duplicates_) return std::nullopt;
  for (const indexed_symbol& next : definitions) {
    if (next.unit->binary_index == binary_index) return next;
  }
  return std::nullopt;
}

}  // namespace ufunc::tool
