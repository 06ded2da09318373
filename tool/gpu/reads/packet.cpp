// See packet.hpp.
#include "packet.hpp"

#include <runtime/kernels/parameters.hpp>

namespace ufunc::tool {
namespace {

// Copies take this much of a kernel's parameters at most, which leaves room for the mappings and the
// addresses.
constexpr std::uint64_t most_copied_bytes = 2048;
// A transfer of its own would cost such an object more than a larger packet does.
constexpr std::uint64_t small_object_bytes = 256;
// Each costs every call some time, and a few are enough to start from.
constexpr int most_followed_pointees = 24;

}  // namespace

packet_builder::packet_builder(pointer_flow& flow, Module& module)
    : flow_(flow), regions_(flow.regions()), module_(module) {
  regions_[region_table::state].read_begin = 0;
  regions_[region_table::state].read_end = regions_[region_table::state].bytes;
  choose_mapped_regions();
}

// A constant that holds addresses is known only once the program is loaded, and so is copied as a global is.
bool packet_builder::is_kernel_constant(int index) {
  return regions_[index].what == region::kind::constant && !flow_.holds_addresses(index);
}

void packet_builder::choose_mapped_regions() {
  std::vector<std::pair<std::uint64_t, int>> objects;
  for (int index = 0; index < regions_.size(); ++index) {
    region& memory = regions_[index];
    if (!memory.is_read_directly || index == region_table::state || is_kernel_constant(index)) continue;
    if (!memory.is_table()) memory.read_begin = llvm::alignDown(memory.read_begin, memory.alignment);
    if (memory.is_table() || memory.write_granule != 0) {
      mapped_.insert(index);
    } else {
      objects.emplace_back(memory.read_end - memory.read_begin, index);
    }
  }
  llvm::sort(objects);
  std::uint64_t total = regions_[region_table::state].bytes;
  for (const auto& [bytes, index] : objects) {
    total += bytes;
    if (total > most_copied_bytes && bytes > small_object_bytes) mapped_.insert(index);
  }
}

GlobalVariable* packet_builder::piece(int index, part which, std::uint64_t bytes, std::uint64_t alignment) {
  constexpr std::array names{"copy", "mapping", "hint", "start", "address", "links"};
  GlobalVariable*& made = pieces_[{index, which}];
  if (made != nullptr) return made;
  made = new GlobalVariable(
      module_, llvm::ArrayType::get(Type::getInt8Ty(module_.getContext()), bytes), true,
      GlobalVariable::ExternalLinkage, nullptr,
      llvm::Twine("ufunc.") + names[static_cast<std::size_t>(which)] + "." + regions_[index].name);
  made->setAlignment(llvm::Align(alignment));
  made_.insert(made);
  return made;
}

Constant* packet_builder::copy_of(int index) {
  region& memory = regions_[index];
  if (!is_kernel_constant(index)) {
    ir_builder b(module_.getContext());
    return cast<Constant>(
        byte_offset(b, piece(index, part::copy, memory.read_end - memory.read_begin, memory.alignment),
                    0 - memory.read_begin));
  }
  GlobalVariable*& table = kernel_constants_[index];
  if (table != nullptr) return table;
  auto* original = cast<GlobalVariable>(memory.symbol);
  table = new GlobalVariable(module_, original->getValueType(), true, GlobalVariable::PrivateLinkage,
                             original->getInitializer(), memory.name + ".table");
  table->setAlignment(llvm::Align(memory.alignment));
  made_.insert(table);
  return table;
}

GlobalVariable* packet_builder::mapping_of(int index) {
  return piece(index, part::mapping, sizeof(ufunc_kernels::mapping), 8);
}
GlobalVariable* packet_builder::hint_of(int index) {
  return piece(index, part::hint, sizeof(ufunc_kernels::mapping), 8);
}
GlobalVariable* packet_builder::start_of(int index) {
  mapping_of(index);
  return piece(index, part::start, sizeof(ufunc_kernels::mapping), 8);
}
GlobalVariable* packet_builder::address_of(int index) { return piece(index, part::address, 8, 8); }
GlobalVariable* packet_builder::links() {
  return piece(region_table::state, part::links, sizeof(ufunc_kernels::links), 8);
}

std::int32_t packet_builder::add_capture(int index, lowered_site& lowered) {
  if (index == no_region) return detail::no_capture;
  if (const auto known = captures_.find(index); known != captures_.end()) return known->second;
  const region& memory = regions_[index];
  lowered_capture made{.form = {.kind = memory.form,
                                .is_looked_up = memory.is_looked_up,
                                .holds_elements = memory.holds_elements,
                                .is_sole_target = memory.is_sole_target,
                                .alignment = static_cast<std::uint8_t>(
                                    memory.is_pointee() ? memory.alignment : memory.used_alignment),
                                .write_granule = static_cast<std::uint8_t>(memory.write_granule),
                                .parent = add_capture(memory.parent, lowered),
                                .pointer_offset = memory.pointer_offset,
                                .extent_offset = memory.extent_offset,
                                .bytes = memory.bytes,
                                .read_begin = std::min(memory.read_begin, memory.read_end),
                                .read_end = memory.read_end,
                                .write_begin = std::min(memory.write_begin, memory.write_end),
                                .write_end = memory.write_end},
                       .name = memory.name};
  if (memory.symbol != nullptr && memory.symbol->getName().starts_with("_ZZ")) {
    GlobalVariable* guard = module_.getNamedGlobal(("_ZGV" + memory.symbol->getName().drop_front(2)).str());
    if (guard != nullptr) made.form.guard = add_capture(regions_.of(*guard), lowered);
  }
  if (memory.promise != index) made.form.promise = add_capture(memory.promise, lowered);
  const auto own = static_cast<std::int32_t>(lowered.captures.size());
  if (memory.promise == index) made.form.promise = own;
  // The optimiser makes constants of its own, such as the table of a switch, which the program does not have.
  if (memory.what == region::kind::constant && !memory.symbol->hasAvailableExternallyLinkage()) {
    made.contents = words_of(*cast<GlobalVariable>(memory.symbol));
    for (constant_word& word : made.contents) {
      if (!word.symbol.empty()) word.symbol = program_name(*module_.getNamedValue(word.symbol));
    }
  } else if (memory.symbol != nullptr) {
    made.symbol = program_name(*memory.symbol);
  }
  lowered.captures.push_back(made);
  return captures_[index] = own;
}

packet_offsets packet_builder::lay_out(lowered_site& lowered) {
  packet_offsets offsets;
  add_capture(region_table::state, lowered);
  std::uint64_t size = 0;
  copy_of(region_table::state);
  for (const auto& [key, symbol] : pieces_) {
    const auto [index, which] = key;
    symbol->removeDeadConstantUsers();
    // The runtime copies a table only if it has a mapping.
    const bool is_needed = key == std::pair{region_table::state, part::copy} ||
                           (which == part::mapping && pieces_.contains({index, part::start}));
    if (symbol->use_empty() && !is_needed) continue;
    const auto at = offsets[symbol] = static_cast<std::uint32_t>(llvm::alignTo(size, *symbol->getAlign()));
    size = at + symbol->getValueType()->getArrayNumElements();
    const auto capture = static_cast<std::size_t>(add_capture(index, lowered));
    detail::capture& form = lowered.captures[capture].form;
    const std::array places{&form.copy_at,  &form.mapping_at, &form.hint_at,
                            &form.start_at, &form.address_at, &lowered.links_at};
    *places[static_cast<std::size_t>(which)] = at;
  }
  int pointees = 0;
  for (int index = 0; index < regions_.size(); ++index) {
    const region& memory = regions_[index];
    const bool is_findable = memory.what == region::kind::capture || memory.what == region::kind::constant;
    const bool is_wanted =
        memory.is_looked_up && is_findable && (!memory.is_pointee() || ++pointees <= most_followed_pointees);
    lowered.traits.reads_anywhere |= pointees > most_followed_pointees;
    if (is_wanted || memory.promise == index) add_capture(index, lowered);
  }
  lowered.snapshot_promise = add_capture(lowered.snapshot_promise, lowered);
  lowered.packet_bytes = static_cast<std::uint32_t>(llvm::alignTo(std::max<std::uint64_t>(size, 1), 16));
  lowered.traits.has_tables = llvm::any_of(lowered.captures, [](const lowered_capture& capture) {
    return detail::is_table(capture.form.kind) || capture.form.kind == detail::capture_kind::pointee;
  });
  return offsets;
}

}  // namespace ufunc::tool
