// See symbol_names.hpp.
#include "symbol_names.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/Support/Regex.h>

#include <memory>

namespace ufunc::tool {
namespace {

std::string name_as_compiled(llvm::StringRef symbol) {
  llvm::StringRef stem = symbol.rtrim("0123456789");
  return (stem.size() < symbol.size() && stem.consume_back(renaming_mark) ? stem : symbol).str();
}

std::string without_abi_namespace(std::string name) {
  constexpr std::string_view outer = "ufunc::";
  for (std::size_t at = 0; (at = name.find("ufunc::v", at)) != std::string::npos;) {
    at += outer.size();
    if (llvm::isDigit(name[at + 1])) name.erase(at, name.find("::", at) + 2 - at);
  }
  return name;
}

}  // namespace

std::string untagged(std::string_view symbol) {
  constexpr std::string_view outer = "5ufunc";
  std::string name(symbol);
  if (const std::size_t at = name.find(outer); at != std::string::npos) {
    llvm::StringRef rest = symbol.substr(at + outer.size());
    std::size_t length = 0;
    if (!rest.consumeInteger(10, length) && rest.size() > length && rest[0] == 'v' && llvm::isDigit(rest[1]))
      name.replace(at + outer.size(), std::string::npos, rest.substr(length));
  }
  static const llvm::Regex libcxx_tag("B[89][a-z]{2,3}[0-9]{6}");
  return llvm::StringRef(name).contains("St3__") ? libcxx_tag.sub("", name) : name;
}

std::string readable_name(std::string_view symbol) {
  return without_abi_namespace(llvm::demangle(name_as_compiled(symbol)));
}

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
  return without_abi_namespace(result);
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
