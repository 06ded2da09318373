// A site's constant tables, then its functions.
#include "print_site.hpp"

#include "print_function.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>

namespace ufunc::tool {
namespace print {
namespace {

// Tables are printed as words, whatever their type: only their bytes matter.
std::string print_table(GlobalVariable& table, const symbol_names& symbols) {
  std::string words;
  for (const auto [index, word] : llvm::enumerate(words_of(table)))
    words += fmt::format("{}{:#x},", index % 4 == 0 ? "\n    " : " ", word.value);
  return fmt::format("alignas({}) static __device__ const u64 {}[] = {{{}\n}};\n",
                     std::max<std::uint64_t>(8, table.getAlign().valueOrOne().value()),
                     symbols.name_of(table), words);
}

}  // namespace
}  // namespace print

std::string as_comment(StringRef text) {
  std::string comment = "// ";
  // A backslash at the end would take the next line too.
  for (const char next : text) comment += llvm::isPrint(next) && next != '\\' ? next : '_';
  return comment;
}

std::string print_site(const printed_site& site, const std::string& name_space) {
  const print::symbol_names symbols(site);
  std::string declarations;
  for (GlobalVariable* table : symbols.tables()) declarations += print::print_table(*table, symbols);
  std::string definitions;
  for (const auto [index, function] : llvm::enumerate(site.functions)) {
    const print::printed_function printed =
        print::print_function(*function, index < site.entry_count, symbols);
    declarations += printed.declaration;
    if (index + 1 == site.entry_count) definitions += site.before_last_entry;
    definitions += printed.definition;
  }
  return fmt::format("namespace ufunc_prelude::{} {{\n{}{}}}\n", name_space, declarations, definitions);
}

}  // namespace ufunc::tool
