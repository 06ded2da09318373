// See unit_format.hpp.
#include "unit_format.hpp"

#include "../facts/facts_as_text.hpp"
#include "../sites/site_module.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Compression.h>
#include <llvm/Support/xxhash.h>

namespace ufunc::tool {
namespace {

constexpr const char* unit_metadata = "ufunc.unit";
constexpr std::array<char, 8> unit_magic{'u', 'f', 'u', 'n', 'c', 'b', 'c', '\n'};
constexpr std::uint32_t unit_version = 1;

// Later versions keep the first three fields, so that a reader can pass over what it does not know.
struct unit_header {
  std::array<char, 8> magic = unit_magic;
  std::uint32_t version = unit_version;
  std::uint32_t bytes = 0;  // of the whole unit
  detail::unit_id id{};     // the hash of what follows the header
  std::uint32_t index_bytes = 0;
  std::uint32_t bitcode_bytes = 0;  // before compression
};

stored_unit read_unit(const unit_header& header, StringRef content) {
  stored_unit unit{header.id, {}, content.drop_front(header.index_bytes), header.bitcode_bytes};
  for (StringRef rest = content.take_front(header.index_bytes); !rest.empty();) {
    auto& [key, symbol] = unit.index.emplace_back();
    std::tie(key, rest) = rest.split('\0');
    std::tie(symbol, rest) = rest.split('\0');
  }
  return unit;
}

}  // namespace

std::string definition_key(StringRef name) { return ("=" + name).str(); }

std::string pointer_key(const llvm::FunctionType& type) {
  std::string key = "*";
  llvm::raw_string_ostream(key) << type;
  return key;
}

std::string class_key(const llvm::Metadata& class_id) {
  const auto* name = dyn_cast<llvm::MDString>(&class_id);
  // Clang labels each slot too, for pointers to members.
  return name != nullptr && !name->getString().ends_with(".virtual") ? (":" + name->getString()).str() : "";
}

detail::unit_id hash_of(StringRef bytes) {
  const llvm::XXH128_hash_t hash = llvm::xxh3_128bits(llvm::arrayRefFromStringRef(bytes));
  return {hash.low64, hash.high64};
}

std::pair<std::string, detail::unit_id> pack_unit(Module& module, const unit_facts& facts,
                                                  std::span<const index_entry> index) {
  attach_text(module, unit_metadata, to_text(facts));
  const std::string bitcode = to_bitcode(module);
  std::string content;
  for (const index_entry& entry : index) content += entry.key + '\0' + entry.symbol + '\0';
  unit_header header{.index_bytes = static_cast<std::uint32_t>(content.size()),
                     .bitcode_bytes = static_cast<std::uint32_t>(bitcode.size())};
  llvm::SmallVector<std::uint8_t> compressed;
  llvm::compression::zlib::compress(llvm::arrayRefFromStringRef(bitcode), compressed,
                                    llvm::compression::zlib::BestSpeedCompression);
  content += llvm::toStringRef(compressed);
  header.bytes = static_cast<std::uint32_t>(sizeof header + content.size());
  header.id = hash_of(content);
  return {std::string(reinterpret_cast<const char*>(&header), sizeof header) + content, header.id};
}

std::vector<stored_unit> units_in(StringRef section, std::string& fault) {
  constexpr const char* damaged = "is damaged; build it again";
  std::vector<stored_unit> units;
  while (!(section = section.ltrim('\0')).empty()) {
    unit_header header;
    std::memcpy(&header, section.data(), std::min(sizeof header, section.size()));
    if (header.magic != unit_magic || header.bytes < sizeof header || header.bytes > section.size()) {
      fault = damaged;
      break;
    }
    const StringRef content = section.slice(sizeof header, header.bytes);
    section = section.drop_front(header.bytes);
    if (header.version != unit_version) {
      fault = fmt::format(
          "has the format {}, and this ufuncc reads only {}; use a newer ufunc, or build it again",
          header.version, unit_version);
    } else if (header.index_bytes > content.size() || hash_of(content) != header.id) {
      fault = damaged;
    } else {
      units.push_back(read_unit(header, content));
    }
  }
  return units;
}

opened_unit open_unit(const stored_unit& stored, llvm::LLVMContext& context) {
  llvm::SmallVector<std::uint8_t> bitcode;
  if (llvm::Error failed = llvm::compression::zlib::decompress(llvm::arrayRefFromStringRef(stored.compressed),
                                                               bitcode, stored.bitcode_bytes))
    throw std::runtime_error("some exported code is damaged; build it again: " + toString(std::move(failed)));
  opened_unit opened{from_bitcode(llvm::toStringRef(bitcode), context), {}};
  opened.facts = unit_facts_from(take_text(*opened.module, unit_metadata));
  return opened;
}

std::string linked_site_symbol(detail::unit_id id, std::size_t site_index) {
  return fmt::format("ufunc.linked.{:016x}{:016x}.{}", id[0], id[1], site_index);
}

}  // namespace ufunc::tool
