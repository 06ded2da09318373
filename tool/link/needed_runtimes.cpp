// See needed_runtimes.hpp.
#include "needed_runtimes.hpp"

#include <llvm/Object/Archive.h>

#include <filesystem>

namespace ufunc::tool {
namespace {

std::optional<StringRef> tag_of_installer(StringRef symbol) {
  if (symbol == "ufunc_install_runtime") return "";
  if (!symbol.consume_front("_ZN5ufunc") || !symbol.consume_back("6detail15install_runtimeEv"))
    return std::nullopt;
  return symbol.ltrim("0123456789");
}

// What cannot be read is left for the linker to complain of.
void note_tags(llvm::object::Binary& input, const std::string& path,
               std::map<std::string, std::string>& tags) {
  if (const auto* archive = dyn_cast<llvm::object::Archive>(&input)) {
    llvm::Error failed = llvm::Error::success();
    for (const llvm::object::Archive::Child& child : archive->children(failed)) {
      if (const auto member = llvm::expectedToOptional(child.getAsBinary())) note_tags(**member, path, tags);
    }
    llvm::consumeError(std::move(failed));
  }
  const auto* object = dyn_cast<llvm::object::ObjectFile>(&input);
  if (object == nullptr || !object->isRelocatableObject()) return;
  for (const llvm::object::SymbolRef& symbol : object->symbols()) {
    const auto tag = tag_of_installer(llvm::expectedToOptional(symbol.getName()).value_or(""));
    if (tag &&
        (llvm::expectedToOptional(symbol.getFlags()).value_or(0) & llvm::object::SymbolRef::SF_Undefined))
      tags.emplace(*tag, path);
  }
}

}  // namespace

std::map<std::string, std::string> needed_runtimes(const link_inputs& inputs) {
  std::map<std::string, std::string> tags;
  for (const std::string& path : files_and_archives(inputs)) {
    if (std::error_code failed; !std::filesystem::is_regular_file(path, failed)) continue;
    if (auto input = llvm::expectedToOptional(llvm::object::createBinary(path)))
      note_tags(*input->getBinary(), path, tags);
  }
  return tags;
}

}  // namespace ufunc::tool
