// See facts_as_text.hpp.
#include "facts_as_text.hpp"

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
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::message)
LLVM_YAML_IS_SEQUENCE_VECTOR(ufunc::tool::waiting_site)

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
  map_fields(io, {"symbol", "layout", "is_frozen", "is_others"}, global.symbol, global.layout,
             global.is_frozen, global.is_others);
}

void describe(llvm::yaml::IO& io, call_target& target) {
  map_fields(io, {"function", "table", "address_point"}, target.function, target.table, target.address_point);
}

void describe(llvm::yaml::IO& io, call_targets& call) {
  map_fields(io, {"is_virtual", "slot_offset", "targets"}, call.is_virtual, call.slot_offset, call.targets);
}

void describe(llvm::yaml::IO& io, site_body& body) {
  map_fields(io, {"slots", "masked", "serial", "is_loop"}, body.slots, body.masked, body.serial,
             body.is_loop);
}

void describe(llvm::yaml::IO& io, site_facts& site) {
  map_fields(io,
             {"kind", "known", "name", "location", "bodies", "layouts", "globals", "indirect_calls",
              "library_files", "imported_files", "cpu_features", "leaves_spans", "counts_owners"},
             site.kind, site.known, site.name, site.location, site.bodies, site.layouts, site.globals,
             site.indirect_calls, site.library_files, site.imported_files, site.cpu_features,
             site.leaves_spans, site.counts_owners);
  // Stored units may be older than this key.
  io.mapOptional("is_reproducible", site.is_reproducible, false);
}

void describe(llvm::yaml::IO& io, message& said) {
  map_fields(io, {"text", "is_error"}, said.text, said.is_error);
}

void describe(llvm::yaml::IO& io, waiting_site& site) {
  map_fields(io, {"facts", "runs", "state_layout", "is_reported", "messages"}, site.facts, site.runs,
             site.state_layout, site.is_reported, site.messages);
}

void describe(llvm::yaml::IO& io, unit_facts& unit) {
  map_fields(io,
             {"layouts", "globals", "addresses", "library_files", "pointer_returners", "sites",
              "architectures", "require_gpu", "report"},
             unit.layouts, unit.globals, unit.addresses, unit.library_files, unit.pointer_returners,
             unit.sites, unit.architectures, unit.require_gpu, unit.report);
}

template <class Facts>
std::string as_yaml(Facts facts) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  llvm::yaml::Output output(stream);
  output << facts;
  return text;
}

template <class Facts>
Facts from_yaml(std::string_view text) {
  Facts facts;
  llvm::yaml::Input input{llvm::StringRef(text)};
  input >> facts;
  if (input.error())
    throw std::runtime_error("the facts about some code cannot be read back; this is a bug in ufunc");
  return facts;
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
UFUNC_DESCRIBED(tool::message);
UFUNC_DESCRIBED(tool::unit_facts);
UFUNC_DESCRIBED(tool::waiting_site);
#undef UFUNC_DESCRIBED

namespace ufunc::tool {

std::string to_text(const site_facts& facts) { return as_yaml(facts); }
std::string to_text(const unit_facts& facts) { return as_yaml(facts); }
site_facts site_facts_from(std::string_view text) { return from_yaml<site_facts>(text); }
unit_facts unit_facts_from(std::string_view text) { return from_yaml<unit_facts>(text); }

}  // namespace ufunc::tool
