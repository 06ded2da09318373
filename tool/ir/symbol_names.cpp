// See symbol_names.hpp.
#include "symbol_names.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>

#include <memory>

namespace ufunc::tool {
namespace {

std::string name_as_compiled(llvm::StringRef symbol) {
  llvm::StringRef stem = symbol.rtrim("0123456789");
  return (stem.size() < symbol.size() && stem.consume_back(renaming_mark) ? stem : symbol).str();
}

}  // namespace

std::string readable_name(std::string_view symbol) { return llvm::demangle(name_as_compiled(symbol)); }

std::string short_name(std::string_view symbol) {
  llvm::ItaniumPartialDemangler parts;
  const std::string text = name_as_compiled(symbol);
  if (parts.partialDemangle(text.c_str()) || !parts.isFunction()) return readable_name(symbol);
  const std::unique_ptr<char, decltype(&std::free)> name(parts.getFunctionName(nullptr, nullptr), &std::free);
  std::string result;
  int depth = 0;
  for (const char* next = name.get(); *next != '\0'; ++next) {
    const bool is_operator = llvm::StringRef(result).rtrim("<>=-").ends_with("operator");
    if (*next == '<' && !is_operator) ++depth;
    if (depth == 0) result += *next;
    if (*next == '>' && depth > 0) --depth;
  }
  return result;
}

std::string as_identifier(std::string_view name) {
  constexpr std::size_t most_letters = 64;
  std::string identifier;
  for (const char next : llvm::StringRef(name).drop_until(llvm::isAlpha).take_front(most_letters)) {
    if (llvm::isAlnum(next) || !identifier.ends_with('_')) identifier += llvm::isAlnum(next) ? next : '_';
  }
  if (identifier.ends_with('_')) identifier.pop_back();
  return identifier.empty() ? "ufunc" : identifier;
}

}  // namespace ufunc::tool
