// See regions.hpp.
#include "regions.hpp"

#include <llvm/Demangle/Demangle.h>

namespace ufunc::tool {
namespace {

// Objects that refer to their own type would lead on for ever.
constexpr int deepest_object = 12;

// "k" for "price(double)::k".
std::string name_of_global(StringRef symbol) {
  const std::string name = llvm::demangle(symbol);
  const std::size_t function_end = name.rfind(')');
  return function_end == std::string::npos ? name
                                           : StringRef(name).substr(function_end).rsplit("::").second.str();
}

}  // namespace

int region_table::add(region made) {
  regions_.push_back(std::move(made));
  if (regions_.back().symbol != nullptr) by_symbol_[regions_.back().symbol] = size() - 1;
  return size() - 1;
}

void region_table::set_symbol(int index, Value& symbol) {
  (*this)[index].symbol = &symbol;
  by_symbol_[&symbol] = index;
}

int region_table::of(Value& symbol) {
  if (const auto known = by_symbol_.find(&symbol); known != by_symbol_.end()) return known->second;
  region made{.what = isa<Function>(symbol) ? region::kind::function : region::kind::local,
              .symbol = &symbol};
  if (const auto* variable = dyn_cast<GlobalVariable>(&symbol)) {
    made.what = variable->hasInitializer() ? region::kind::constant : region::kind::global;
    made.name = name_of_global(variable->getName());
    const GlobalVariable* original = file_.getNamedGlobal(variable->getName());
    if (made.what == region::kind::global && original != nullptr) made.layout = facts_.layout_of(*original);
  }
  return add(made);
}

int region_table::behind(int parent, const pointer_field& field) {
  const auto [entry, is_new] = by_field_.try_emplace({parent, field.offset}, size());
  if (!is_new) return entry->second;
  const region& outer = (*this)[parent];
  region made{
      .what = field.kind == pointer_field::role::reference ? region::kind::object : region::kind::table,
      .layout = field.target,
      .parent = parent,
      .field = &field,
      .name = outer.name,
      .depth = outer.depth + 1};
  if (!made.name.empty() && !field.name.empty()) made.name += made.name == "this" ? "->" : ".";
  made.name += field.name;
  if (field.kind == pointer_field::role::other || made.depth > deepest_object)
    made.what = region::kind::foreign;
  return add(made);
}

int region_table::unknown() {
  if (unknown_ < 0) unknown_ = add({.what = region::kind::foreign});
  return unknown_;
}

void region_table::add_pointers_in(Constant& value, std::int64_t offset, int index) {
  const llvm::DataLayout& layout = file_.getDataLayout();
  if (isa<llvm::ConstantData>(value)) return;
  if (isa<llvm::ConstantAggregate>(value)) {
    auto* as_struct = dyn_cast<llvm::StructType>(value.getType());
    for (unsigned k = 0; k < value.getNumOperands(); ++k) {
      auto& part = *cast<Constant>(value.getOperand(k));
      const std::uint64_t within = as_struct != nullptr
                                       ? layout.getStructLayout(as_struct)->getElementOffset(k)
                                       : k * layout.getTypeAllocSize(part.getType());
      add_pointers_in(part, offset + static_cast<std::int64_t>(within), index);
    }
    return;
  }
  llvm::APInt within(64, 0);
  Value* base =
      value.getType()->isPointerTy() ? value.stripAndAccumulateConstantOffsets(layout, within, true) : &value;
  // The address of a global that the host owns is not known until a call.
  const int leads_to = isa<llvm::GlobalObject>(base) && (*this)[of(*base)].what != region::kind::global
                           ? of(*base)
                           : unknown();
  (*this)[index].contents[offset].insert({leads_to, within.getSExtValue()});
}

std::map<std::int64_t, target_set>& region_table::contents(int index) {
  region& found = (*this)[index];
  if (std::exchange(found.has_contents, true)) return found.contents;
  if (found.what == region::kind::constant) {
    add_pointers_in(*cast<GlobalVariable>(found.symbol)->getInitializer(), 0, index);
  } else if (found.what == region::kind::table || found.what == region::kind::foreign) {
    found.contents[any_offset].insert({unknown(), any_offset});
  } else if (found.layout != nullptr) {
    for (const pointer_field& field : found.layout->pointers) {
      const int leads_to = behind(index, field);
      found.contents[static_cast<std::int64_t>(field.offset)].insert({leads_to, 0, true});
      if (field.kind != pointer_field::role::vector) continue;
      found.contents[static_cast<std::int64_t>(field.extent_offset)].insert({leads_to, any_offset, true});
    }
  }
  return found.contents;
}

}  // namespace ufunc::tool
