// See regions.hpp.
#include "regions.hpp"

#include "../ir/symbol_names.hpp"

namespace ufunc::tool {
namespace {

using detail::capture_kind;

// Objects that refer to their own type would lead on for ever.
constexpr int deepest_object = 12;
// Each pointee costs every call a question to the driver, and its children a system call.
constexpr int longest_pointee_chain = 4;
constexpr int most_pointees = 128;
// No scalar needs more, and a kernel's parameter has no more.
constexpr std::uint64_t most_alignment = 16;

// "k" for "price(double)::k".
std::string name_of_global(StringRef symbol) {
  const std::string name = readable_name(symbol);
  const std::size_t function_end = name.rfind(')');
  return function_end == std::string::npos ? name
                                           : StringRef(name).substr(function_end).rsplit("::").second.str();
}

void set_layout(region& made, const object_layout& layout) {
  made.layout = &layout;
  made.bytes = layout.bytes;
  made.alignment = std::min(layout.alignment, most_alignment);
}

}  // namespace

const pointer_field* field_at(const object_layout& layout, std::int64_t offset) {
  const auto found =
      std::ranges::find(layout.pointers, static_cast<std::uint64_t>(offset), &pointer_field::offset);
  return found == layout.pointers.end() ? nullptr : &*found;
}

region_table::region_table(const site_facts& facts) : facts_(facts) {
  for (const global_facts& global : facts.globals) globals_[global.symbol] = &global;
  region made{.what = region::kind::capture, .form = capture_kind::state};
  set_layout(made, facts.layouts.front());
  add(made);
  find_promises(state);
}

// The state refers to a frozen function's handle, and that to the function. One that captures nothing is
// never read, but its promise may cover globals.
void region_table::find_promises(int parent) {
  const auto is_promised = [&](const pointer_field& field) {
    return field.kind == capture_kind::object && facts_.layout(field.target).is_promised;
  };
  for (const pointer_field& field : (*this)[parent].layout->pointers) {
    if (is_promised(field)) {
      promises_.push_back(behind(parent, field));
    } else if (parent == state && field.kind == capture_kind::object &&
               llvm::any_of(facts_.layout(field.target).pointers, is_promised)) {
      find_promises(behind(parent, field));
    }
  }
}

int region_table::add(region made) {
  regions_.push_back(std::move(made));
  return size() - 1;
}

int region_table::of(Value& symbol) {
  if (const auto known = by_symbol_.find(&symbol); known != by_symbol_.end()) return known->second;
  region made;
  auto* variable = dyn_cast<GlobalVariable>(&symbol);
  if (isa<Function>(symbol)) {
    made = {.what = region::kind::function, .symbol = cast<Function>(&symbol)};
  } else if (variable != nullptr && !is_element_variable(symbol)) {
    made = {.what = variable->hasInitializer() ? region::kind::constant : region::kind::capture,
            .form = is_guard(symbol) ? capture_kind::guard : capture_kind::global,
            .symbol = variable,
            .name = name_of_global(variable->getName())};
    const global_facts* global = globals_.lookup(variable->getName());
    if (global != nullptr && global->layout != no_layout) set_layout(made, facts_.layout(global->layout));
    if (global != nullptr && global->is_frozen && promises_.size() == 1) made.promise = promises_[0];
    // The ABI may align a global better than its type does, and a flexible array may make it larger.
    if (variable->hasInitializer() || made.layout != nullptr) {
      const llvm::DataLayout& layout = variable->getParent()->getDataLayout();
      made.bytes = std::max<std::uint64_t>(made.bytes, layout.getTypeAllocSize(variable->getValueType()));
      made.alignment = std::clamp(variable->getAlign().valueOrOne().value(), made.alignment, most_alignment);
    }
  }
  return by_symbol_[&symbol] = add(made);
}

int region_table::child(int parent, std::uint64_t offset, region made) {
  const auto [entry, is_new] = children_.try_emplace({parent, offset, made.form}, size());
  if (!is_new) return entry->second;
  const region& outer = (*this)[parent];
  made.what = region::kind::capture;
  made.parent = parent;
  made.pointer_offset = offset;
  made.promise = made.layout != nullptr && made.layout->is_promised ? size() : outer.promise;
  made.depth = outer.depth + 1;
  made.name = outer.name;
  const pointer_field* field =
      outer.layout != nullptr ? field_at(*outer.layout, static_cast<std::int64_t>(offset)) : nullptr;
  if (field != nullptr && !field->name.empty())
    made.name += (made.name.empty() ? "" : (made.name == "this" ? "->" : ".")) + field->name;
  return add(made);
}

int region_table::behind(int parent, const pointer_field& field) {
  if ((*this)[parent].depth >= deepest_object) return beyond((*this)[parent].promise);
  region made{.form = field.kind, .extent_offset = field.extent_offset};
  set_layout(made, facts_.layout(field.target));
  if (field.kind == capture_kind::fixed_table) made.bytes = field.table_bytes;
  return child(parent, field.offset, made);
}

int region_table::elements_of_array(int parent, std::uint64_t offset, std::uint64_t item_bytes) {
  return child(parent, offset,
               {.form = capture_kind::array,
                .bytes = item_bytes,
                .alignment = llvm::MinAlign(item_bytes, most_alignment),
                .holds_elements = true});
}

int region_table::pointee(int parent, std::int64_t offset, bool is_exact, const Instruction& load) {
  const auto at = static_cast<std::uint64_t>(offset);
  if (const auto known = children_.find({parent, at, capture_kind::pointee}); known != children_.end()) {
    (*this)[known->second].is_sample |= !is_exact;
    return known->second;
  }
  int chain = 0;
  bool is_cycle = false;
  for (int above = parent; (*this)[above].is_pointee(); above = (*this)[above].parent, ++chain)
    is_cycle |= (*this)[above].found_by == &load;
  // Most integers that are loaded are no addresses, and must not use up the pointers' share.
  const int most = load.getType()->isPointerTy() ? most_pointees : most_pointees / 2;
  if ((*this)[parent].what != region::kind::capture || is_cycle || chain >= longest_pointee_chain ||
      pointee_count_ >= most)
    return beyond((*this)[parent].promise);
  ++pointee_count_;
  return child(parent, at, {.form = capture_kind::pointee, .found_by = &load, .is_sample = !is_exact});
}

int region_table::root_of(int index) {
  while ((*this)[index].parent != no_region) index = (*this)[index].parent;
  return index;
}

bool region_table::has_known_start(int index) {
  const region& memory = (*this)[index];
  return memory.what != region::kind::beyond && memory.what != region::kind::unknown && !memory.is_sample &&
         (memory.parent == no_region || has_known_start(memory.parent));
}

bool region_table::can_be_written(int index) {
  const region& memory = (*this)[index];
  if (!facts_.is_loop() || index == state || memory.what != region::kind::capture ||
      (!memory.is_table() && !memory.is_object()))
    return false;
  const llvm::GlobalValue* global = (*this)[root_of(index)].symbol;
  return global == nullptr || facts_.lets_positions_write(global->getName());
}

int region_table::beyond(int promise) {
  const auto [entry, is_new] = beyond_.try_emplace(promise, size());
  if (is_new) add({.what = region::kind::beyond, .promise = promise});
  return entry->second;
}

int region_table::unknown() {
  if (unknown_ == no_region) unknown_ = add({.what = region::kind::unknown});
  return unknown_;
}

}  // namespace ufunc::tool
