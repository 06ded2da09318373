// See site_facts.hpp.
#include "site_facts.hpp"

#include <llvm/Support/YAMLTraits.h>

#include <algorithm>

LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::detail::slot)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::array_member)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::call_target)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::call_targets)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::global_facts)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::object_layout)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::pointer_field)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::site_body)

namespace ufunc::tool {
namespace {

template <class Field>
void map_field(llvm::yaml::IO& io, const char* key, Field& field) {
  if constexpr (std::is_enum_v<Field>) {
    auto number = static_cast<unsigned>(field);
    io.mapRequired(key, number);
    field = static_cast<Field>(number);
  } else {
    io.mapOptional(key, field);
  }
}

// `keys` names the fields, in order.
template <class... Fields>
void map_fields(llvm::yaml::IO& io, const std::array<const char*, sizeof...(Fields)>& keys,
                Fields&... fields) {
  const auto* key = keys.begin();
  (map_field(io, *key++, fields), ...);
}

void describe(llvm::yaml::IO& io, detail::slot& form) {
  std::vector<std::uint32_t> shape(form.core_shape.begin(), form.core_shape.end());
  map_fields(io, {"kind", "use", "core_rank", "item_bytes", "alignment", "core_shape"}, form.kind, form.use,
             form.core_rank, form.item_bytes, form.alignment, shape);
  std::copy_n(shape.begin(), form.core_shape.size(), form.core_shape.begin());
}

void describe(llvm::yaml::IO& io, source_location& where) {
  map_fields(io, {"file", "line", "column"}, where.file, where.line, where.column);
}

void describe(llvm::yaml::IO& io, pointer_field& field) {
  map_fields(io, {"kind", "offset", "extent_offset", "table_bytes", "name", "is_in_union", "target"},
             field.kind, field.offset, field.extent_offset, field.table_bytes, field.name, field.is_in_union,
             field.target);
}

void describe(llvm::yaml::IO& io, array_member& array) {
  map_fields(io, {"offset", "bytes"}, array.offset, array.bytes);
}

void describe(llvm::yaml::IO& io, object_layout& layout) {
  map_fields(io, {"bytes", "alignment", "is_promised", "pointers", "arrays"}, layout.bytes, layout.alignment,
             layout.is_promised, layout.pointers, layout.arrays);
}

void describe(llvm::yaml::IO& io, global_facts& global) {
  map_fields(io, {"symbol", "layout", "is_frozen"}, global.symbol, global.layout, global.is_frozen);
}

void describe(llvm::yaml::IO& io, call_target& target) {
  map_fields(io, {"function", "table", "address_point"}, target.function, target.table, target.address_point);
}

void describe(llvm::yaml::IO& io, call_targets& call) {
  map_fields(io, {"is_virtual", "slot_offset", "targets"}, call.is_virtual, call.slot_offset, call.targets);
}

void describe(llvm::yaml::IO& io, site_body& body) {
  map_fields(io, {"slots", "masked", "serial"}, body.slots, body.masked, body.serial);
}

void describe(llvm::yaml::IO& io, site_facts& site) {
  map_fields(io,
             {"kind", "known", "name", "location", "bodies", "layouts", "globals", "indirect_calls",
              "library_files", "cpu_features", "leaves_spans", "counts_owners"},
             site.kind, site.known, site.name, site.location, site.bodies, site.layouts, site.globals,
             site.indirect_calls, site.library_files, site.cpu_features, site.leaves_spans,
             site.counts_owners);
}

}  // namespace

template <class Fact>
struct described {
  static void mapping(llvm::yaml::IO& io, Fact& fact) { describe(io, fact); }
};

}  // namespace ufunc::tool

#define UFUNC_DESCRIBED(type) \
  template <>                 \
  struct llvm::yaml::MappingTraits<ufunc::type> : ufunc::tool::described<ufunc::type> {}
UFUNC_DESCRIBED(detail::slot);
UFUNC_DESCRIBED(tool::array_member);
UFUNC_DESCRIBED(tool::call_target);
UFUNC_DESCRIBED(tool::call_targets);
UFUNC_DESCRIBED(tool::global_facts);
UFUNC_DESCRIBED(tool::object_layout);
UFUNC_DESCRIBED(tool::pointer_field);
UFUNC_DESCRIBED(tool::site_body);
UFUNC_DESCRIBED(tool::site_facts);
UFUNC_DESCRIBED(tool::source_location);
#undef UFUNC_DESCRIBED

namespace ufunc::tool {

bool site_facts::is_library(std::string_view file) const {
  return std::binary_search(library_files.begin(), library_files.end(), file);
}

std::string to_text(const site_facts& facts) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  site_facts written = facts;
  llvm::yaml::Output output(stream);
  output << written;
  return text;
}

site_facts facts_from_text(std::string_view text) {
  site_facts facts;
  llvm::yaml::Input input{llvm::StringRef(text)};
  input >> facts;
  if (input.error())
    throw std::runtime_error("a call site's facts cannot be read back; this is a bug in ufunc");
  return facts;
}

}  // namespace ufunc::tool
