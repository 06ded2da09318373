// What the steps need to know of a call site beyond its IR. These facts travel in the site's module, as
// metadata, so that no step after extraction needs the syntax tree or the rest of the file.
#pragma once

#include <ufunc/detail/seams/record.hpp>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace ufunc::tool {

struct source_location {
  std::string file;
  unsigned line = 0;
  unsigned column = 0;
};

inline constexpr int no_layout = -1;

// A pointer inside an object, as the syntax tree declares it. The IR cannot tell a reference from a raw
// pointer.
struct pointer_field {
  detail::capture_kind kind = detail::capture_kind::pointee;  // of what it leads to; `object` covers `this`
  std::uint64_t offset = 0;                                   // of the pointer; a vector's begin
  std::uint64_t extent_offset = 0;                            // of a vector's end pointer or a span's count
  std::uint64_t table_bytes = 0;                              // of a fixed table
  std::string name;                                           // "weights", "this->table"
  bool is_in_union = false;
  int target = no_layout;  // the layout of the object, or of one item
};

struct array_member {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;

  bool holds(std::int64_t at) const { return static_cast<std::uint64_t>(at) - offset < bytes; }
};

// Every pointer in a union is a pointee. The pointers in a long array's later elements are not listed.
struct object_layout {
  std::uint64_t bytes = 0;
  std::uint64_t alignment = 1;
  bool is_promised = false;             // it holds a frozen function, after that function's promise
  std::vector<pointer_field> pointers;  // at any depth of members, bases and arrays
  std::vector<array_member> arrays;     // the outermost ones
};

struct global_facts {
  std::string symbol;
  int layout = no_layout;  // if its type is complete
  bool is_frozen = false;  // only frozen functions reach it
  bool is_others = false;  // only exported code names it
};

// A function that a call through a pointer may reach.
struct call_target {
  std::string function;
  // For a virtual call: the object's pointer is then this far into this virtual table.
  std::string table;
  std::int64_t address_point = 0;
};

struct call_targets {
  bool is_virtual = false;
  std::int64_t slot_offset = 0;  // from the address point
  std::vector<call_target> targets;
};

struct site_body {
  std::vector<detail::slot> slots;
  bool masked = false;
  bool serial = false;
  bool is_loop = false;  // the body of a for_each
};

struct site_facts {
  detail::family kind = detail::family::map;
  detail::algebra known = detail::algebra::unknown;
  std::string name;          // of the user's function: "angle", "lambda at main.cpp:12"
  source_location location;  // of the user's function, or of the first call of a library's
  std::vector<site_body> bodies;
  std::vector<object_layout> layouts;  // the state's first
  std::vector<global_facts> globals;
  std::vector<call_targets> indirect_calls;  // a call has its index in an attribute
  std::vector<std::string> library_files;  // system headers and ufunc's, as the line tables name them, sorted
  std::vector<std::string> imported_files;  // the sources of the exported libraries that it calls, likewise
  std::string cpu_features;                 // of the user's command line
  bool leaves_spans = false;                // the user's code calls data() of a span or of a view
  bool counts_owners = false;               // it may make a shared_ptr, or ask how many owners one has
  bool is_reproducible = false;             // the GPU must give the bits that the CPU does

  const object_layout& layout(int index) const { return layouts[static_cast<std::size_t>(index)]; }
  bool is_loop() const { return known == detail::algebra::loop; }
  // The user promises that a loop's positions keep apart, but knows nothing of a library's own variables.
  bool lets_positions_write(std::string_view global) const {
    return is_loop() && std::ranges::none_of(globals, [&](const global_facts& next) {
             return next.is_others && next.symbol == global;
           });
  }
  bool is_library(std::string_view file) const { return std::ranges::binary_search(library_files, file); }
  bool is_imported(std::string_view file) const { return std::ranges::binary_search(imported_files, file); }
};

}  // namespace ufunc::tool
