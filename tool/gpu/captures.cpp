// See captures.hpp.
#include "captures.hpp"

#include "../ir/math_functions.hpp"
#include "../ir/passes.hpp"

#include <fmt/format.h>

namespace ufunc::tool {
namespace {

using region_kind = region::kind;

GlobalVariable& add_symbol(region_table& regions, int index, Module& module) {
  const object_layout& layout = *regions[index].layout;
  auto* symbol =
      new GlobalVariable(module, llvm::ArrayType::get(Type::getInt8Ty(module.getContext()), layout.bytes),
                         false, GlobalVariable::ExternalLinkage, nullptr, "ufunc.captured");
  symbol->setAlignment(llvm::Align(layout.alignment));
  regions.set_symbol(index, *symbol);
  return *symbol;
}

// The object that a load's result refers to, or -1.
int referent_of(llvm::LoadInst& load, region_table& regions) {
  llvm::APInt offset(64, 0);
  Value* base = load.getPointerOperand()->stripAndAccumulateConstantOffsets(load.getModule()->getDataLayout(),
                                                                            offset, true);
  if (!load.getType()->isPointerTy() || !isa<GlobalVariable>(base)) return -1;
  const int parent = regions.of(*base);
  if (regions[parent].layout == nullptr) return -1;
  for (const pointer_field& field : regions[parent].layout->pointers) {
    if (field.offset != offset.getZExtValue()) continue;
    const int found = regions.behind(parent, field);
    return regions[found].what == region_kind::object ? found : -1;
  }
  return -1;
}

std::string quoted_name(const region& memory, const char* otherwise) {
  return memory.name.empty() ? otherwise : "'" + memory.name + "'";
}

[[noreturn]] void refuse_pointer(const Instruction& at, const region* memory) {
  if (memory != nullptr && memory->field != nullptr &&
      memory->field->type_name.starts_with("the virtual table")) {
    throw refusal{&at,
                  fmt::format("a virtual call on {}, which lives on the host, cannot run on the GPU",
                              quoted_name(*memory, "a captured object")),
                  "make the class or the function final, or make the object a local of the function"};
  }
  const bool is_named = memory != nullptr && memory->field != nullptr;
  throw refusal{
      &at,
      is_named ? fmt::format("the pointer in {} ({}) cannot be followed on the GPU",
                             quoted_name(*memory, "the function's operands"), memory->field->type_name)
               : "a pointer that comes from an element, a table or an integer cannot be followed on the GPU",
      "capture a std::span, std::vector or ufunc::device_span, which says how much to copy, or pass the data "
      "as an operand"};
}

void follow(region_table& regions, pointer_flow& flow, const Instruction& at, Value* address, bool writes) {
  const target_set targets = flow.targets_of(address);
  if (targets.empty() && !isa<Constant>(address)) refuse_pointer(at, nullptr);
  for (const target next : targets) {
    region& memory = regions[next.region];
    if (memory.what == region_kind::foreign) refuse_pointer(at, &memory);
    if (memory.what == region_kind::global && memory.layout == nullptr) {
      throw refusal{
          &at,
          fmt::format("the size of the global '{}' is not known here, so it cannot be copied to the GPU",
                      memory.name),
          "define it in a header, or give its declaration a size"};
    }
    if (writes && memory.what >= region_kind::state) {
      throw refusal{
          &at,
          fmt::format("a write to the {} {} cannot run on the GPU",
                      memory.what == region_kind::global ? "global" : "capture",
                      quoted_name(memory, "of the function")),
          "return the value, or take a T& parameter; for a total use reduce, and for a histogram `at`"};
    }
    memory.is_followed_from_image |= next.is_loaded;
    for (int index = next.region; index >= 0 && !regions[index].is_followed; index = regions[index].parent) {
      regions[index].is_followed = true;
      regions[index].first_use = &at;
    }
  }
}

void check_call(region_table& regions, pointer_flow& flow, CallBase& call) {
  if (call.isIndirectCall()) {
    for (const target next : flow.targets_of(call.getCalledOperand())) {
      if (regions[next.region].what != region_kind::foreign) continue;
      throw refusal{
          &call,
          fmt::format("a call through the function pointer in {} cannot run on the GPU",
                      quoted_name(regions[next.region], "the host's memory")),
          "call the function by name, or capture a lambda by its own type rather than as a std::function"};
    }
    return;
  }
  if (is_annotation(call) || call.getCalledFunction() == nullptr ||
      !call.getCalledFunction()->isDeclaration() || call.doesNotReturn())
    return;
  const bool is_print = callee_name(&call).contains("printf") || callee_name(&call) == "puts";
  if (!is_print && !isa<llvm::MemIntrinsic>(call) && math_function_of(call) == nullptr) return;
  for (const llvm::Use& argument : call.args()) {
    if (!argument->getType()->isPointerTy()) continue;
    follow(regions, flow, call, argument,
           !is_print && (!isa<llvm::MemIntrinsic>(call) || argument.getOperandNo() == 0));
  }
}

detail::capture_kind capture_kind_of(const region& memory) {
  if (memory.what == region_kind::global) return detail::capture_kind::global;
  switch (memory.field->kind) {
    case pointer_field::role::vector: return detail::capture_kind::vector;
    case pointer_field::role::span: return detail::capture_kind::span;
    case pointer_field::role::fixed_table: return detail::capture_kind::fixed_table;
    case pointer_field::role::device_span: return detail::capture_kind::device_span;
    default: return detail::capture_kind::object;
  }
}

Function* address_of_global(const region& memory, Module& file, const guard_names& guards) {
  Function* address = add_address_function(*file.getNamedGlobal(memory.symbol->getName()), guards);
  if (address != nullptr) return address;
  throw refusal{
      memory.first_use,
      fmt::format(
          "the static '{}' takes its value from whichever call comes first, which a GPU cannot repeat",
          memory.name),
      "remove `static`, or initialise it from constants and globals alone"};
}

}  // namespace

void name_captured_objects(region_table& regions, llvm::ArrayRef<Function*> entries,
                           const object_layout& state) {
  Module& module = *entries.front()->getParent();
  const int root = regions.add({.what = region_kind::state, .layout = &state});
  regions[root].is_followed = true;
  GlobalVariable& symbol = add_symbol(regions, root, module);
  for (Function* entry : entries) entry->getArg(0)->replaceAllUsesWith(&symbol);
  for (bool changed = true; std::exchange(changed, false);) {
    for (auto* load : all_of_kind<llvm::LoadInst>(module)) {
      const int found = referent_of(*load, regions);
      if (found < 0) continue;
      replace_and_erase(load, regions[found].symbol != nullptr ? regions[found].symbol
                                                               : &add_symbol(regions, found, module));
      changed = true;
    }
    // Without globaldce, which would take symbols that the regions still name.
    if (changed) run_passes(module, "function(instsimplify,early-cse,adce)");
  }
}

void check_memory_accesses(region_table& regions, pointer_flow& flow) {
  for (Function* function : flow.functions()) {
    for (Instruction& instruction : llvm::instructions(*function)) {
      if (Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
        follow(regions, flow, instruction, address, isa<llvm::StoreInst>(instruction));
      } else if (auto* call = dyn_cast<CallBase>(&instruction)) {
        check_call(regions, flow, *call);
      }
    }
  }
}

// A region's parent has a lower index, so this order has parents first.
image_offsets lay_out_image(region_table& regions, Module& file, const guard_names& guards,
                            lowered_site& lowered) {
  constexpr std::uint64_t largest_image = std::uint64_t{1} << 31;
  image_offsets offsets;
  std::map<int, std::uint32_t> placed;
  std::uint64_t size = 0;
  for (int index = 0; index < regions.size(); ++index) {
    const region& memory = regions[index];
    if (!memory.is_followed || memory.what < region_kind::state) continue;
    if (memory.what != region_kind::table) {
      size = llvm::alignTo(size, memory.layout->alignment);
      placed[index] = static_cast<std::uint32_t>(size);
      size += memory.layout->bytes;
      if (memory.symbol != nullptr) offsets[memory.symbol] = placed[index];
      lowered.image_in_memory |= memory.is_followed_from_image || memory.layout->alignment > 16;
    }
    if (size > largest_image) {
      throw refusal{memory.first_use, fmt::format("'{}' is too large to copy at every call", memory.name),
                    "pass it as an operand"};
    }
    if (memory.what == region_kind::state) continue;
    lowered_capture capture{.kind = capture_kind_of(memory),
                            .image_offset = placed[index],
                            .bytes = memory.layout->bytes,
                            .name = memory.name};
    if (memory.what == region_kind::global) {
      capture.address = address_of_global(memory, file, guards);
    } else {
      capture.pointer_offset = placed[memory.parent] + static_cast<std::uint32_t>(memory.field->offset);
      capture.extent_offset = placed[memory.parent] + static_cast<std::uint32_t>(memory.field->extent_offset);
    }
    if (capture.kind == detail::capture_kind::fixed_table) capture.bytes = memory.field->table_bytes;
    lowered.captures.push_back(capture);
  }
  lowered.image_bytes = static_cast<std::uint32_t>(llvm::alignTo(std::max<std::uint64_t>(size, 1), 16));
  lowered.image_in_memory |= size > detail::max_state_parameter_bytes;
  return offsets;
}

}  // namespace ufunc::tool
