// A site that calls exported code gets a second record at the link. That record needs the addresses of the
// exported files' variables, most of which have no symbol. So each such file has a table of them, and the
// runtime fills them in at the site's first call. Users keep libraries with these tables, so the layout of a
// table and of its note never changes.
#pragma once

#include <ufunc/detail/seams/record.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// A hash of all that a file has embedded, which is its unit.
using unit_id = std::array<std::uint64_t, 2>;

// `count` addresses follow it. A binary's tables lie end to end.
struct address_table {
  unit_id id;
  std::uint64_t count;
};

// Each binary with tables has one such ELF note. The distances count from their own fields.
struct tables_note {
  static constexpr std::array<char, 8> own_name{"ufunc"};
  static constexpr std::uint32_t own_type = 1;

  std::uint32_t name_bytes;
  std::uint32_t content_bytes;
  std::uint32_t type;
  std::array<char, 8> name;
  std::int32_t to_begin;
  std::int32_t to_end;
};

struct needed_unit {
  unit_id id;
  const char* library;    // the file name of the shared library that has it; empty for the site's own binary
  const char* complaint;  // the reason to give if it is not there
};

// One entry of a unit's table is to be added to the word at `place`.
struct address_patch {
  void* place;
  std::uint32_t unit;
  std::uint32_t entry;
};

// A function that the loader must have found in this unit's binary.
struct shared_function {
  const char* name;
  std::uint32_t unit;
};

// The sites of one file share one.
struct address_plan {
  const needed_unit* units;
  const address_patch* patches;
  const shared_function* functions;
  std::uint32_t unit_count;
  std::uint32_t patch_count;
  std::uint32_t function_count;
  bool is_applied;
};

struct linked_site {
  const record* chosen;  // null until the first call
  record* own;           // it lacks its description
  record* earlier;       // room for the record that the site got when its file was compiled
  address_plan* plan;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
