// A call site on its way through ufuncc: what the steps hand one another.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace llvm {
class CallBase;
class Constant;
class Function;
class GlobalVariable;
}  // namespace llvm

namespace ufunc::tool {

struct object_layout;

// A pointer inside an object, as the AST declares it. The IR cannot tell a reference from a raw pointer.
struct pointer_field {
  enum class role : std::uint8_t { reference, vector, span, fixed_table, device_span, other };

  role kind = role::other;          // `reference` covers `this`; `other` may never be followed
  std::uint64_t offset = 0;         // of the pointer; a vector's begin
  std::uint64_t extent_offset = 0;  // of a vector's end pointer or a span's count
  std::uint64_t table_bytes = 0;    // of a fixed table
  std::string name;                 // "weights", "this->table"
  std::string type_name;
  const object_layout* target = nullptr;  // of the object or of one item; null for `other`
};

// Layouts may form cycles. They belong to the front end and outlive the sites.
struct object_layout {
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
  std::vector<pointer_field> pointers;  // at any depth of members, bases and arrays
};

struct site_body {
  llvm::Function* run = nullptr;  // in the file's own module: bool(const void* state, void* const* locals)
  std::vector<detail::slot> slots;
  bool masked = false;
  bool serial = false;
};

struct source_location {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

// What only the front end knows about the file.
class file_facts {
 public:
  // Of the first template argument of an instance of record_of.
  virtual const object_layout* state_of(const llvm::Function& record_of) = 0;
  // Of a global or function-local static of the file's module, or null if its type is incomplete.
  virtual const object_layout* layout_of(const llvm::GlobalVariable& variable) = 0;
  // Whether the function holds a lambda expression, or returns a type that is made from one.
  virtual bool makes_closure(const llvm::Function& function) = 0;
  // Whether a file, named as the line tables name it, is a system header or one of ufunc's.
  virtual bool is_library(std::string_view file) = 0;

 protected:
  ~file_facts() = default;
};

struct site {
  llvm::CallBase* marker = nullptr;       // the call to ufunc_record_for_site
  llvm::Constant* description = nullptr;  // the detail::site
  detail::family kind = detail::family::map;
  detail::algebra known = detail::algebra::unknown;
  std::vector<site_body> bodies;
  const object_layout* state = nullptr;
  std::string name;          // of the user's function: "angle", "lambda at main.cpp:12"
  source_location location;  // of the user's function
};

}  // namespace ufunc::tool
