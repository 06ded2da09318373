// See emit_records.hpp.
#include "emit_records.hpp"

#include "../ir/constant_writer.hpp"
#include "report.hpp"
#include "static_initialisers.hpp"

#include <map>

namespace ufunc::tool {
namespace {

Constant* emit_module(Module& file, const kernel_module& module) {
  constant_writer images(file, sizeof(detail::gpu_image));
  for (const kernel_image& image : module.images) {
    images.next_item();
    images.set_text(UFUNC_FIELD(gpu_image, bytes), image.bytes);
    images.set(UFUNC_FIELD(gpu_image, size), std::uint64_t{image.bytes.size()});
    images.set(UFUNC_FIELD(gpu_image, architecture), image.target.architecture);
    images.set(UFUNC_FIELD(gpu_image, is_ptx), image.target.is_ptx);
  }
  constant_writer writer(file, sizeof(detail::gpu_module));
  writer.next_item();
  writer.set(UFUNC_FIELD(gpu_module, images), images.finish());
  writer.set(UFUNC_FIELD(gpu_module, image_count), static_cast<std::int32_t>(module.images.size()));
  writer.set(UFUNC_FIELD(gpu_module, toolkit_version), module.toolkit_version);
  writer.set_text(UFUNC_FIELD(gpu_module, source), module.source);
  writer.set_new_word(UFUNC_FIELD(gpu_module, loaded));
  return writer.finish();
}

// The tool's own helpers may name a symbol of the C++ runtime that the file does not.
Constant* program_symbol(Module& file, const std::string& name) {
  llvm::GlobalValue* found = file.getNamedValue(name);
  return found != nullptr ? found : file.getOrInsertGlobal(name, Type::getInt8Ty(file.getContext()));
}

Constant* emit_stops(Module& file, const lowered_site& lowered) {
  constant_writer writer(file, sizeof(detail::stop));
  std::map<std::string, Function*> initialisers{{"", nullptr}};
  for (const lowered_stop& stop : lowered.stops) {
    // At a link the module has none of the program's code, so an element on the CPU initialises the static.
    GlobalVariable* guard = file.getNamedGlobal(stop.guard);
    if (!initialisers.contains(stop.guard) && guard != nullptr && !guard->isDeclaration())
      initialisers[stop.guard] = add_initialiser(*guard);
    writer.next_item();
    writer.set(UFUNC_FIELD(stop, kind), stop.kind);
    writer.set(UFUNC_FIELD(stop, line), stop.location.line);
    writer.set_text(UFUNC_FIELD(stop, file), stop.location.file);
    writer.set_text(UFUNC_FIELD(stop, text), stop.text);
    writer.set(UFUNC_FIELD(stop, initialise), initialisers[stop.guard]);
  }
  return writer.finish();
}

Constant* address_of_global(Module& file, const lowered_capture& capture) {
  if (!capture.symbol.empty()) return program_symbol(file, capture.symbol);
  constant_writer writer(file, sizeof(std::uint64_t));
  ir_builder b(file.getContext());
  for (const constant_word& word : capture.contents) {
    writer.next_item();
    if (word.symbol.empty()) {
      writer.set(0, word.value);
    } else {
      writer.set(0, cast<Constant>(byte_offset(b, program_symbol(file, word.symbol), word.value)));
    }
  }
  return writer.finish();
}

Constant* emit_captures(Module& file, const lowered_site& lowered) {
  constant_writer writer(file, sizeof(detail::capture));
  for (const lowered_capture& capture : lowered.captures) {
    writer.next_item();
    const detail::capture& form = capture.form;
    writer.set(UFUNC_FIELD(capture, kind), form.kind);
    writer.set(UFUNC_FIELD(capture, is_looked_up), form.is_looked_up);
    writer.set(UFUNC_FIELD(capture, holds_elements), form.holds_elements);
    writer.set(UFUNC_FIELD(capture, is_sole_target), form.is_sole_target);
    writer.set(UFUNC_FIELD(capture, guard), form.guard);
    writer.set(UFUNC_FIELD(capture, alignment), form.alignment);
    writer.set(UFUNC_FIELD(capture, write_granule), form.write_granule);
    writer.set(UFUNC_FIELD(capture, write_begin), form.write_begin);
    writer.set(UFUNC_FIELD(capture, write_end), form.write_end);
    writer.set(UFUNC_FIELD(capture, parent), form.parent);
    writer.set(UFUNC_FIELD(capture, promise), form.promise);
    writer.set(UFUNC_FIELD(capture, copy_at), form.copy_at);
    writer.set(UFUNC_FIELD(capture, mapping_at), form.mapping_at);
    writer.set(UFUNC_FIELD(capture, hint_at), form.hint_at);
    writer.set(UFUNC_FIELD(capture, start_at), form.start_at);
    writer.set(UFUNC_FIELD(capture, address_at), form.address_at);
    writer.set(UFUNC_FIELD(capture, pointer_offset), form.pointer_offset);
    writer.set(UFUNC_FIELD(capture, extent_offset), form.extent_offset);
    writer.set(UFUNC_FIELD(capture, bytes), form.bytes);
    writer.set(UFUNC_FIELD(capture, read_begin), form.read_begin);
    writer.set(UFUNC_FIELD(capture, read_end), form.read_end);
    writer.set(UFUNC_FIELD(capture, address), address_of_global(file, capture));
  }
  return writer.finish();
}

Constant* emit_capture_names(Module& file, const lowered_site& lowered) {
  constant_writer writer(file, sizeof(const char*));
  for (const lowered_capture& capture : lowered.captures) {
    writer.next_item();
    writer.set_text(0, capture.name);
  }
  return writer.finish();
}

Constant* emit_gpu_code(Module& file, const lowered_site& lowered, Constant* module) {
  constant_writer writer(file, sizeof(detail::gpu_code));
  writer.next_item();
  writer.set(UFUNC_FIELD(gpu_code, module), module);
  writer.set_text(UFUNC_FIELD(gpu_code, kernel_prefix), lowered.name_space);
  writer.set_new_word(UFUNC_FIELD(gpu_code, loaded));
  writer.set(UFUNC_FIELD(gpu_code, stops), emit_stops(file, lowered));
  writer.set(UFUNC_FIELD(gpu_code, captures), emit_captures(file, lowered));
  writer.set(UFUNC_FIELD(gpu_code, capture_names), emit_capture_names(file, lowered));
  writer.set(UFUNC_FIELD(gpu_code, stop_count), static_cast<std::int32_t>(lowered.stops.size()));
  writer.set(UFUNC_FIELD(gpu_code, capture_count), static_cast<std::int32_t>(lowered.captures.size()));
  writer.set(UFUNC_FIELD(gpu_code, snapshot_promise), lowered.snapshot_promise);
  writer.set(UFUNC_FIELD(gpu_code, packet_bytes), lowered.packet_bytes);
  writer.set(UFUNC_FIELD(gpu_code, links_at), lowered.links_at);
  writer.set(UFUNC_FIELD(gpu_code, unstaged_operands), lowered.unstaged_operands);
  writer.set(UFUNC_FIELD(gpu_code, stack_bytes), lowered.stack_bytes);
  writer.set(UFUNC_FIELD(gpu_code, operations), lowered.operations);
  writer.set_bytes(UFUNC_FIELD(gpu_code, traits), lowered.traits);
  writer.set_new_word(UFUNC_FIELD(gpu_code, share_left_to_cpu));
  writer.set(UFUNC_FIELD(gpu_code, rows.loops), lowered.rows.loops);
  writer.set(UFUNC_FIELD(gpu_code, rows.has_teams), lowered.rows.has_teams);
  writer.set(UFUNC_FIELD(gpu_code, rows.carried_bytes), lowered.rows.carried_bytes);
  writer.set(UFUNC_FIELD(gpu_code, rows.keeps_order), lowered.rows.keeps_order);
  writer.set(UFUNC_FIELD(gpu_code, rows.shared_item_operations), lowered.rows.shared_item_operations);
  writer.set(UFUNC_FIELD(gpu_code, rows.repeated_item_operations), lowered.rows.repeated_item_operations);
  writer.set(UFUNC_FIELD(gpu_code, rows.repeated_operations), lowered.rows.repeated_operations);
  auto* code = cast<GlobalVariable>(writer.finish());
  code->setAlignment(llvm::Align(alignof(detail::gpu_code)));
  return code;
}

Constant* declare_block(Module& file, const std::string& name) {
  if (name.empty()) return nullptr;
  auto* declared =
      cast<Function>(file.getOrInsertFunction(name, Type::getVoidTy(file.getContext())).getCallee());
  declared->setDSOLocal(true);
  return declared;
}

Constant* emit_record(Module& file, const found_site& call_site, const lowered_site& lowered,
                      const built_blocks& blocks, Constant* module) {
  constant_writer writer(file, sizeof(detail::record));
  writer.next_item();
  writer.set(UFUNC_FIELD(record, description), call_site.description);
  std::size_t at = UFUNC_FIELD(record, cpu_blocks);
  for (const auto& of_body : blocks.bodies) {
    for (const built_block& block : of_body) {
      writer.set(at + UFUNC_FIELD(cpu_block, run), declare_block(file, block.symbol));
      writer.set(at + UFUNC_FIELD(cpu_block, cycles), block.cycles);
      writer.set(at + UFUNC_FIELD(cpu_block, is_firm), block.is_firm);
      writer.set(at + UFUNC_FIELD(cpu_block, writes_globals), block.writes_globals);
      writer.set(at + UFUNC_FIELD(cpu_block, is_pure), block.is_pure);
      writer.set(at + UFUNC_FIELD(cpu_block, has_math), blocks.has_math);
      writer.set(at + UFUNC_FIELD(cpu_block, run_shared), declare_block(file, block.shared_symbol));
      writer.set(at + UFUNC_FIELD(cpu_block, run_rows), declare_block(file, block.rows_symbol));
      writer.set(at + UFUNC_FIELD(cpu_block, least_row_items), block.least_row_items);
      at += sizeof(detail::cpu_block);
    }
  }
  writer.set_text(UFUNC_FIELD(record, name), call_site.facts.name);
  writer.set(UFUNC_FIELD(record, gpu), lowered.refusal ? nullptr : emit_gpu_code(file, lowered, module));
  writer.set_text(UFUNC_FIELD(record, no_gpu_reason), lowered.refusal ? in_one_line(*lowered.refusal) : "");
  return writer.finish();
}

}  // namespace

std::vector<Constant*> emit_records(Module& file, std::span<const built_site> sites,
                                    std::span<const kernel_module> modules) {
  std::vector<Constant*> module_of_site(sites.size());
  for (const kernel_module& module : modules) {
    Constant* emitted = emit_module(file, module);
    for (const std::size_t index : module.sites) module_of_site[index] = emitted;
  }
  std::vector<Constant*> records;
  for (const auto [site, module] : llvm::zip(sites, module_of_site))
    records.push_back(emit_record(file, site.found, site.lowered, site.blocks, module));
  return records;
}

}  // namespace ufunc::tool
