// The pieces of memory that a site's pointers may lead to, and what kernels need of each.
#pragma once

#include "../sites/site_module.hpp"

#include <llvm/ADT/StringMap.h>

#include <deque>
#include <map>

namespace ufunc::tool {

inline constexpr int no_region = -1;

struct region {
  enum class kind : std::uint8_t {
    // An element's own memory. A pointer to it holds the GPU's address.
    local,       // a variable of the function's, its scratch space, or a slot's local
    span_local,  // the local of a span slot; its `parent` is the items
    span_items,
    // The host's memory. A pointer to it holds the host's address.
    constant,  // a global with a known value
    function,
    capture,  // something that the runtime can find before the launch; `form` says what
    beyond,   // anything else
    // Either.
    unknown,
  };

  kind what = kind::local;
  detail::capture_kind form = detail::capture_kind::global;
  llvm::GlobalValue* symbol = nullptr;    // whose address it is, if it is a symbol's
  const object_layout* layout = nullptr;  // of the object, or of a table's item, if the syntax tree gave one
  std::uint64_t bytes = 0;                // of the object, or of an item; 0 if it is not known
  std::uint64_t alignment = 1;  // that it is sure to have on the GPU; for a pointee, that kernels need
  int parent = no_region;
  int promise = no_region;
  std::uint64_t pointer_offset = 0;  // in the parent
  std::uint64_t extent_offset = 0;
  const Instruction* found_by = nullptr;  // the load that first led to a pointee
  bool is_sample = false;  // a pointee that stands for others too, as the first of an array of pointers does
  bool holds_elements = false;  // of a ufunc::array
  int depth = 0;
  std::string name = {};

  // What the site's accesses need.
  bool is_read_directly = false;  // from a copy that is all its own
  bool is_looked_up = false;
  bool is_sole_target = false;  // of some access
  std::uint64_t read_begin = ~std::uint64_t{0};
  std::uint64_t read_end = 0;
  std::uint64_t used_alignment = 1;
  std::uint64_t write_granule = 0;  // as in detail::capture
  std::uint64_t write_begin = ~std::uint64_t{0};
  std::uint64_t write_end = 0;

  bool is_own() const { return what <= kind::span_items; }
  bool is_table() const { return what == kind::capture && detail::is_table(form); }
  bool is_pointee() const { return what == kind::capture && form == detail::capture_kind::pointee; }
  // A state, a global, a constant or a referent, of known size.
  bool is_object() const {
    return (what == kind::constant || what == kind::capture) && !is_table() && bytes != 0;
  }
};

class region_table {
 public:
  static constexpr int state = 0;

  explicit region_table(const site_facts& facts);

  region& operator[](int index) { return regions_[static_cast<std::size_t>(index)]; }
  int size() const { return static_cast<int>(regions_.size()); }

  const site_facts& facts() const { return facts_; }

  int add(region made);
  // Of a global, a function, an alloca or a call that allocates.
  int of(Value& symbol);
  // What a pointer that the parent's layout lists leads to, if that is an object or a table.
  int behind(int parent, const pointer_field& field);
  // The elements of the ufunc::array whose layout is at that offset.
  int elements_of_array(int parent, std::uint64_t offset, std::uint64_t item_bytes);
  // What any other pointer in the parent leads to. The runtime follows a few of these, to learn which memory
  // the function starts from and whether that is a GPU's; the rest are `beyond`.
  int pointee(int parent, std::int64_t offset, bool is_exact, const Instruction& load);
  // The state or the global that leads to it, or else itself.
  int root_of(int index);
  // Whether the runtime can tell, before the launch, where all pointers to it start from.
  bool has_known_start(int index);
  // Whether the site is a loop, and its kernel can write the region.
  bool can_be_written(int index);
  int beyond(int promise);
  int unknown();

 private:
  int child(int parent, std::uint64_t offset, region made);
  void find_promises(int parent);

  const site_facts& facts_;
  llvm::StringMap<const global_facts*> globals_;
  std::deque<region> regions_;
  llvm::DenseMap<Value*, int> by_symbol_;
  std::map<std::tuple<int, std::uint64_t, detail::capture_kind>, int> children_;
  std::map<int, int> beyond_;  // by promise
  std::vector<int> promises_;
  int pointee_count_ = 0;
  int unknown_ = no_region;
};

// The one that starts at the offset, or null.
const pointer_field* field_at(const object_layout& layout, std::int64_t offset);

inline bool is_guard(const Value& symbol) { return symbol.getName().starts_with("_ZGVZ"); }

}  // namespace ufunc::tool
