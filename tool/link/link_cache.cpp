// An entry is a checksum, and then its messages, an empty one, and its code. Each message ends in a null.
#include "link_cache.hpp"

#include "../settings/installation.hpp"

#include <fmt/format.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

namespace ufunc::tool {
namespace {

constexpr const char* entry_extension = ".kernels";

std::string digest_of(StringRef bytes) {
  const detail::unit_id hash = hash_of(bytes);
  return fmt::format("{:016x}{:016x}", hash[0], hash[1]);
}

std::optional<linked_object> read_entry(const std::filesystem::path& path) {
  const auto file = llvm::MemoryBuffer::getFile(path.string());
  if (!file) return std::nullopt;
  auto [checksum, rest] = (*file)->getBuffer().split('\n');
  if (checksum != digest_of(path.filename().string() + rest.str())) return std::nullopt;
  linked_object object;
  for (StringRef text; std::tie(text, rest) = rest.split('\0'), !text.empty();)
    object.messages.push_back({text.str()});
  object.code = rest;
  return object;
}

void write_entry(const std::filesystem::path& path, const linked_object& object) {
  std::string content;
  for (const message& next : object.messages) content += next.text + '\0';
  content += '\0' + object.code;
  std::error_code failed;
  std::filesystem::create_directory(path.parent_path(), failed);
  llvm::consumeError(llvm::writeToOutput(path.string(), [&](llvm::raw_ostream& stream) {
    stream << digest_of(path.filename().string() + content) << '\n' << content;
    return llvm::Error::success();
  }));
}

}  // namespace

linked_object link_cache::find_or_build(StringRef inputs, llvm::function_ref<linked_object()> build) {
  const std::filesystem::path path = folder_ / (digest_of(tool_identity() + inputs.str()) + entry_extension);
  used_.insert(path);
  if (std::optional<linked_object> kept = read_entry(path)) return *kept;
  linked_object built = build();
  if (llvm::none_of(built.messages, [](const message& next) { return next.is_error; }))
    write_entry(path, built);
  return built;
}

void link_cache::prune() const {
  std::error_code failed;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, failed)) {
    if (entry.path().extension() == entry_extension && !used_.contains(entry.path()))
      std::filesystem::remove(entry.path(), failed);
  }
}

}  // namespace ufunc::tool
