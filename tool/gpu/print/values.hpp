// Spells types and values. A vector, an array or a struct is printed as its scalars, its leaves.
// An integer is unsigned, and zero above its width. A half is a float; a long double is a double.
#pragma once

#include "print_site.hpp"

#include <llvm/ADT/StringMap.h>

namespace ufunc::tool::print {

using leaves = std::vector<std::string>;

// Thrown for what cannot be printed; the caller knows the instruction.
struct unknown_construct {
  std::string what;
};

struct leaf {
  Type* type;
  std::uint64_t offset;  // in memory
};

std::vector<leaf> leaves_of(Type* type, const llvm::DataLayout& layout);
std::string type_name(Type* scalar);

// The width of the type in which an integer of that many bits is computed.
unsigned arithmetic_bits(unsigned bits);

// An integer as a signed one, and in a type that C++ will not promote.
std::string as_signed(const std::string& value, Type* type);
std::string as_unsigned(const std::string& value, Type* type);
// Brings the result of an operation back to what the type can hold.
std::string wrapped(const std::string& value, Type* type);

// A scalar's bits as an integer, and back.
std::string bits_of(const std::string& value, Type* type);
std::string from_bits(const std::string& bits, Type* type);

// Gives out identifiers that are like the IR's names, and distinct.
class name_pool {
 public:
  std::string take(StringRef wanted, StringRef otherwise);

 private:
  llvm::StringMap<int> counts_;
};

// What a kernel does not follow is given a number for an address, which keeps it distinct and not null.
inline std::uint64_t number_for_region(int index) {
  return (std::uint64_t{1} + static_cast<unsigned>(index)) << 32;
}

// The names of a site's functions and globals.
class symbol_names {
 public:
  explicit symbol_names(const printed_site& site);

  const printed_site& site() const { return site_; }
  const std::string& name_of(const Value& symbol) const { return names_.find(&symbol)->second; }
  std::string address_of(Value& symbol) const;
  leaves constant(Constant& value) const;

 private:
  const printed_site& site_;
  llvm::DenseMap<const Value*, std::string> names_;
};

}  // namespace ufunc::tool::print
