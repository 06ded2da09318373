// Reads what a link has made, and the shared libraries that it needs, for their units and their symbols.
#pragma once

#include "../units/unit_format.hpp"

#include <llvm/ADT/StringMap.h>
#include <llvm/Object/ObjectFile.h>

namespace ufunc::tool {

// An object, an executable or a shared library.
class binary {
 public:
  // Nothing if the file is not one for the host. Warns of units that cannot be read.
  static std::optional<binary> open(const std::string& path);

  const std::string& path() const { return path_; }
  const std::vector<stored_unit>& units() const { return units_; }
  bool is_linked() const;

  // The texts of the dynamic section's entries that have this tag.
  std::vector<std::string> dynamic_texts(std::int64_t tag) const;
  // The name by which other binaries need it.
  std::string library_name() const;

  // What its table of dynamic symbols says of a name. One that is absent is private to it, or unused.
  enum class sharing : std::uint8_t { absent, needs, defines, defines_versions };
  sharing shares(StringRef name) const;

 private:
  std::string path_;
  llvm::object::OwningBinary<llvm::object::ObjectFile> file_;
  std::vector<stored_unit> units_;
  mutable std::optional<llvm::StringMap<sharing>> dynamic_symbols_;
};

// What the link's command says about where things are.
struct link_inputs {
  std::vector<std::string> files;
  std::vector<std::string> folders;    // of -L
  std::vector<std::string> libraries;  // of -l
  std::vector<std::string> wrapped;    // the symbols of --wrap
  std::string system_root;             // of --sysroot, or the compiler's own
  bool allows_duplicates = false;
  bool prefers_archives = false;  // some -l may be under -static or -Bstatic
};

// The files that the command names, and the static libraries that its -l may stand for.
std::vector<std::string> files_and_archives(const link_inputs& inputs);

// Adds the libraries that the first binary needs, directly or not, in the order in which the loader searches
// them. One that cannot be found is left out, so nothing of it counts as exported.
void add_needed_libraries(std::vector<binary>& binaries, const link_inputs& inputs);

}  // namespace ufunc::tool
