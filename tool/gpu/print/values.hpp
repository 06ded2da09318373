// Spells types and values. A vector, an array or a struct is printed as its scalars.
// An integer is unsigned, and zero above its width. A half and a long double are classes of the prelude.
#pragma once

#include "../../ir/aggregates.hpp"
#include "print_site.hpp"

#include <llvm/ADT/StringMap.h>

namespace ufunc::tool::print {

// An expression or a name for each scalar of a value.
using scalar_texts = std::vector<std::string>;

// Thrown for what cannot be printed; the caller knows the instruction.
struct unknown_construct {
  std::string what;
};

std::string type_name(Type* scalar);
// "float" or "double": the type in which a floating-point one is computed.
std::string arithmetic_type(Type* scalar);
// A value in that type.
std::string as_number(const std::string& value, Type* type);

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

// The names of a site's functions and globals.
class symbol_names {
 public:
  explicit symbol_names(const printed_site& site);

  const printed_site& site() const { return site_; }
  const std::string& name_of(const Value& symbol) const { return names_.find(&symbol)->second; }
  llvm::ArrayRef<GlobalVariable*> tables() const { return tables_; }
  // Of the variables that each element has of its own.
  std::uint64_t own_bytes() const { return own_bytes_; }
  // It has given out the names of the functions and the tables, so each function goes on from a copy of it.
  const name_pool& pool() const { return pool_; }
  scalar_texts constant(Constant& value) const;

 private:
  void add_global(GlobalVariable& variable);
  std::string address_of(const Value& symbol) const;

  const printed_site& site_;
  name_pool pool_;
  llvm::DenseMap<const Value*, std::string> names_;
  std::vector<GlobalVariable*> tables_;
  llvm::DenseMap<const Value*, std::uint64_t> own_offsets_;
  std::uint64_t own_bytes_ = 0;
};

}  // namespace ufunc::tool::print
