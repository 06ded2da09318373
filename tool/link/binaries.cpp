// See binaries.hpp.
#include "binaries.hpp"

#include "../ir/host_target.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELFObjectFile.h>

#include <filesystem>
#include <map>
#include <set>

namespace ufunc::tool {
namespace {

using elf_file = llvm::object::ELF64LEObjectFile;

template <class T>
T or_empty(llvm::Expected<T> result) {
  return llvm::expectedToOptional(std::move(result)).value_or(T{});
}

void add_folders(std::vector<std::string>& folders, StringRef list, const std::string& origin) {
  for (StringRef folder : llvm::split(list, ':')) {
    const bool is_relative = folder.consume_front("$ORIGIN") || folder.consume_front("${ORIGIN}");
    if (is_relative || !folder.empty()) folders.push_back((is_relative ? origin : "") + folder.str());
  }
}

void add_system_folders(std::vector<std::string>& folders, const link_inputs& inputs) {
  // Debian's cross compilers keep their libraries in the last of these.
  for (const char* folder :
       {"/usr/local/lib", "/usr/local/lib64", "/usr/lib/{}", "/usr/lib64", "/usr/lib", "/usr/{}/lib"})
    folders.push_back(inputs.system_root + fmt::format(fmt::runtime(folder), host().debian_triple));
}

std::vector<std::string> folders_to_search(const binary& user, const link_inputs& inputs) {
  std::vector<std::string> folders = inputs.folders;
  const std::string origin = std::filesystem::absolute(user.path()).parent_path();
  for (const std::int64_t tag : {llvm::ELF::DT_RUNPATH, llvm::ELF::DT_RPATH}) {
    for (const std::string& list : user.dynamic_texts(tag)) add_folders(folders, list, origin);
  }
  for (const char* variable : {"LIBRARY_PATH", "LD_LIBRARY_PATH"})
    add_folders(folders, std::getenv(variable), origin);
  add_system_folders(folders, inputs);
  return folders;
}

std::optional<binary> find_library(const std::string& file_name, std::span<const std::string> folders) {
  for (const std::string& folder : folders) {
    if (std::optional<binary> found = binary::open(std::filesystem::path(folder) / file_name)) return found;
  }
  return std::nullopt;
}

// The file that the linker read need not have the name by which the library is needed.
std::map<std::string, binary> libraries_in_command(const binary& output, const link_inputs& inputs) {
  std::map<std::string, binary> named;
  const auto add = [&](std::optional<binary> found) {
    if (found && found->is_linked()) named.emplace(found->library_name(), std::move(*found));
  };
  for (const std::string& file : inputs.files) {
    if (!file.ends_with(".o")) add(binary::open(file));
  }
  const std::vector<std::string> folders = folders_to_search(output, inputs);
  for (const std::string& name : inputs.libraries)
    add(find_library(name.starts_with(':') ? name.substr(1) : "lib" + name + ".so", folders));
  return named;
}

}  // namespace

std::optional<binary> binary::open(const std::string& path) {
  if (std::error_code failed; !std::filesystem::is_regular_file(path, failed)) return std::nullopt;
  binary opened;
  opened.path_ = path;
  auto file = llvm::object::ObjectFile::createObjectFile(path);
  if (llvm::errorToBool(file.takeError()) || !isa<elf_file>(file->getBinary()) ||
      file->getBinary()->getArch() != host().architecture)
    return std::nullopt;
  opened.file_ = std::move(*file);
  std::string fault;
  for (const llvm::object::SectionRef& section : opened.file_.getBinary()->sections()) {
    if (or_empty(section.getName()) == units_section)
      llvm::append_range(opened.units_, units_in(or_empty(section.getContents()), fault));
  }
  if (!fault.empty() && opened.is_linked())
    fmt::print(stderr, "ufuncc: warning: exported code in {} cannot be used, because it {}\n", path, fault);
  return opened;
}

bool binary::is_linked() const { return !file_.getBinary()->isRelocatableObject(); }

std::vector<std::string> binary::dynamic_texts(std::int64_t tag) const {
  const auto& file = cast<elf_file>(file_.getBinary())->getELFFile();
  std::vector<std::string> texts;
  for (const auto& section : or_empty(file.sections())) {
    if (section.sh_type != llvm::ELF::SHT_DYNAMIC) continue;
    const StringRef strings = or_empty(file.getLinkAsStrtab(section));
    for (const auto& entry : or_empty(file.dynamicEntries())) {
      if (entry.getTag() == tag) texts.push_back(strings.substr(entry.getVal()).split('\0').first.str());
    }
  }
  return texts;
}

std::string binary::library_name() const {
  const std::vector<std::string> names = dynamic_texts(llvm::ELF::DT_SONAME);
  return std::filesystem::path(names.empty() ? path_ : names.front()).filename();
}

binary::sharing binary::shares(StringRef name) const {
  if (!dynamic_symbols_) {
    dynamic_symbols_.emplace();
    for (const llvm::object::ELFSymbolRef& symbol :
         cast<elf_file>(file_.getBinary())->getDynamicSymbolIterators()) {
      const bool is_undefined = (or_empty(symbol.getFlags()) & llvm::object::SymbolRef::SF_Undefined) != 0;
      sharing& known = (*dynamic_symbols_)[or_empty(symbol.getName())];
      if (known >= sharing::defines) known = sharing::defines_versions;
      if (known < sharing::defines) known = is_undefined ? sharing::needs : sharing::defines;
    }
  }
  return dynamic_symbols_->lookup(name);
}

std::vector<std::string> files_and_archives(const link_inputs& inputs) {
  std::vector<std::string> folders = inputs.folders;
  add_folders(folders, std::getenv("LIBRARY_PATH"), "");
  add_system_folders(folders, inputs);
  std::vector<std::string> files = inputs.files;
  for (const std::string& name : inputs.libraries) {
    for (const std::filesystem::path folder : folders) {
      std::error_code failed;
      if (!inputs.prefers_archives && exists(folder / ("lib" + name + ".so"), failed)) break;
      const std::filesystem::path file =
          folder / (name.starts_with(':') ? name.substr(1) : "lib" + name + ".a");
      if (!exists(file, failed)) continue;
      files.push_back(file);
      break;
    }
  }
  return files;
}

void add_needed_libraries(std::vector<binary>& binaries, const link_inputs& inputs) {
  std::map<std::string, binary> named = libraries_in_command(binaries.front(), inputs);
  std::set<std::string> seen;
  for (std::size_t next = 0; next < binaries.size(); ++next) {
    const std::vector<std::string> folders = folders_to_search(binaries[next], inputs);
    for (const std::string& needed : binaries[next].dynamic_texts(llvm::ELF::DT_NEEDED)) {
      const std::string name = std::filesystem::path(needed).filename();
      if (!seen.insert(name).second) continue;
      std::optional<binary> found =
          named.contains(name) ? std::move(named.at(name)) : find_library(needed, folders);
      if (found) binaries.push_back(std::move(*found));
    }
  }
}

}  // namespace ufunc::tool
