// The pieces of memory that a site's pointers may lead to.
#pragma once

#include "../ir/ir.hpp"
#include "../site.hpp"

#include <deque>
#include <limits>
#include <map>
#include <set>

namespace ufunc::tool {

inline constexpr std::int64_t any_offset = std::numeric_limits<std::int64_t>::min();

struct target {
  int region = 0;  // an index, so that sets of targets have the same order in every run
  std::int64_t offset = 0;
  bool is_loaded = false;  // it was read from the state's image, so the image must hold a GPU's address there
  auto operator<=>(const target&) const = default;
};

using target_set = std::set<target>;

struct region {
  enum class kind : std::uint8_t {
    local,     // a variable of the function's, a slot's local, or a span's items
    constant,  // a global with a known value
    function,
    state,
    object,  // behind a reference in the state, or in another such object
    global,  // one whose value only the host knows
    table,
    foreign,  // behind a pointer that nothing describes
  };

  kind what = kind::local;
  Value* symbol = nullptr;  // whose address it is, if the IR has one
  const object_layout* layout = nullptr;
  int parent = -1;
  const pointer_field* field = nullptr;  // of the parent's, which points here
  std::string name = {};
  int depth = 0;

  std::map<std::int64_t, target_set> contents = {};  // the pointers in it
  bool has_contents = false;
  bool is_followed = false;
  bool is_followed_from_image = false;
  const Instruction* first_use = nullptr;
};

class region_table {
 public:
  // `file` is the module that the site was copied from.
  region_table(const Module& file, file_facts& facts) : file_(file), facts_(facts) {}

  region& operator[](int index) { return regions_[static_cast<std::size_t>(index)]; }
  int size() const { return static_cast<int>(regions_.size()); }

  int add(region made);
  // Of a global, a function or an alloca.
  int of(Value& symbol);
  void set_symbol(int index, Value& symbol);
  // What a pointer in one of the state's objects leads to.
  int behind(int parent, const pointer_field& field);
  // For pointers in elements and tables, and those made of integers.
  int unknown();
  std::map<std::int64_t, target_set>& contents(int index);

 private:
  void add_pointers_in(Constant& value, std::int64_t offset, int index);

  const Module& file_;
  file_facts& facts_;
  std::deque<region> regions_;
  llvm::DenseMap<Value*, int> by_symbol_;
  std::map<std::pair<int, std::uint64_t>, int> by_field_;
  int unknown_ = -1;
};

}  // namespace ufunc::tool
