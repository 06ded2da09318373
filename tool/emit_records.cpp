// See emit_records.hpp.
#include "emit_records.hpp"

#include "ir/ir.hpp"
#include "report.hpp"
#include "static_initialisers.hpp"

#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <map>

// The place of a field in one of record.hpp's structs.
#define UFUNC_FIELD(type, name) offsetof(detail::type, name)

namespace ufunc::tool {
namespace {

// Builds an array of structs from fields at byte offsets, so that the layout is the C++ compiler's own.
class constant_writer {
 public:
  constant_writer(Module& file, std::size_t item_bytes) : file_(file), item_bytes_(item_bytes) {}

  void next_item() { base_ = item_bytes_ * count_++; }

  template <class T>
  void set(std::size_t offset, T value) {
    if constexpr (std::is_convertible_v<T, Constant*>) {
      if (value != nullptr) fields_[base_ + offset] = value;
    } else if constexpr (std::is_same_v<T, float>) {
      fields_[base_ + offset] =
          llvm::ConstantFP::get(Type::getFloatTy(file_.getContext()), static_cast<double>(value));
    } else {
      fields_[base_ + offset] = llvm::ConstantInt::get(Type::getIntNTy(file_.getContext(), 8 * sizeof(T)),
                                                       static_cast<std::uint64_t>(value));
    }
  }

  // For a struct that has no pointers and no padding.
  template <class T>
  void set_bytes(std::size_t offset, const T& value) {
    static_assert(std::has_unique_object_representations_v<T>);
    set(offset, llvm::ConstantDataArray::getString(
                    file_.getContext(), {reinterpret_cast<const char*>(&value), sizeof value}, false));
  }

  void set_text(std::size_t offset, StringRef text) {
    set(offset, constant(llvm::ConstantDataArray::getString(file_.getContext(), text)));
  }

  // A word that the runtime may write.
  void set_new_word(std::size_t offset) {
    auto* type = llvm::PointerType::getUnqual(file_.getContext());
    set(offset, new GlobalVariable(file_, type, false, GlobalVariable::PrivateLinkage,
                                   Constant::getNullValue(type), "ufunc.loaded"));
  }

  // Null if there is no item.
  Constant* finish() const {
    std::vector<Constant*> parts;
    std::size_t written = 0;
    const auto pad_to = [&](std::size_t offset) {
      if (offset == written) return;
      parts.push_back(Constant::getNullValue(
          llvm::ArrayType::get(Type::getInt8Ty(file_.getContext()), offset - written)));
    };
    for (const auto& [offset, value] : fields_) {
      pad_to(offset);
      parts.push_back(value);
      written = offset + file_.getDataLayout().getTypeStoreSize(value->getType());
    }
    pad_to(item_bytes_ * count_);
    return count_ == 0 ? nullptr : constant(llvm::ConstantStruct::getAnon(file_.getContext(), parts, true));
  }

 private:
  Constant* constant(Constant* value) const {
    auto* variable = new GlobalVariable(file_, value->getType(), true, GlobalVariable::PrivateLinkage, value,
                                        "ufunc.record");
    variable->setAlignment(llvm::Align(8));
    return variable;
  }

  Module& file_;
  std::size_t item_bytes_;
  std::size_t count_ = 0;
  std::size_t base_ = 0;
  std::map<std::size_t, Constant*> fields_;
};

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
    if (!initialisers.contains(stop.guard))
      initialisers[stop.guard] = add_initialiser(*file.getNamedGlobal(stop.guard));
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
    writer.set(UFUNC_FIELD(capture, parent), form.parent);
    writer.set(UFUNC_FIELD(capture, promise), form.promise);
    writer.set(UFUNC_FIELD(capture, copy_at), form.copy_at);
    writer.set(UFUNC_FIELD(capture, mapping_at), form.mapping_at);
    writer.set(UFUNC_FIELD(capture, hint_at), form.hint_at);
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
  writer.set(UFUNC_FIELD(gpu_code, image_bytes), lowered.image_bytes);
  writer.set(UFUNC_FIELD(gpu_code, links_at), lowered.links_at);
  writer.set(UFUNC_FIELD(gpu_code, unstaged_operands), lowered.unstaged_operands);
  writer.set(UFUNC_FIELD(gpu_code, stack_bytes), lowered.stack_bytes);
  writer.set(UFUNC_FIELD(gpu_code, operations), lowered.operations);
  writer.set_bytes(UFUNC_FIELD(gpu_code, traits), lowered.traits);
  return writer.finish();
}

// No later pass can change assembly, and an unoptimised build does not slow it. Nor can a pass see which
// symbols it uses.
void add_blocks(Module& file, const built_blocks& blocks) {
  file.appendModuleInlineAsm(blocks.assembly);
  std::vector<llvm::GlobalValue*> used;
  for (const std::string& name : blocks.used_symbols) {
    llvm::GlobalValue* original = file.getNamedValue(name);
    if (original == nullptr || original->isDeclarationForLinker()) continue;
    if (original->hasPrivateLinkage()) original->setLinkage(llvm::GlobalValue::InternalLinkage);
    used.push_back(original);
  }
  if (!used.empty()) llvm::appendToCompilerUsed(file, used);
}

Constant* declare_block(Module& file, const std::string& name) {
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
  std::size_t at = UFUNC_FIELD(record, blocks);
  for (const auto& of_body : blocks.bodies) {
    for (const built_block& block : of_body) {
      writer.set(at + UFUNC_FIELD(block, run), declare_block(file, block.symbol));
      writer.set(at + UFUNC_FIELD(block, cycles), block.cycles);
      writer.set(at + UFUNC_FIELD(block, is_firm), block.is_firm);
      at += sizeof(detail::block);
    }
  }
  writer.set_text(UFUNC_FIELD(record, name), call_site.facts.name);
  writer.set(UFUNC_FIELD(record, gpu), lowered.refusal ? nullptr : emit_gpu_code(file, lowered, module));
  writer.set_text(UFUNC_FIELD(record, no_gpu_reason), lowered.refusal ? in_one_line(*lowered.refusal) : "");
  return writer.finish();
}

// Only the blocks run the bodies, so the file need not compile them again.
void drop_body(Function& run) {
  run.deleteBody();
  run.setVisibility(Function::DefaultVisibility);
  run.setLinkage(Function::InternalLinkage);
  run.setComdat(nullptr);
  ir_builder(BasicBlock::Create(run.getContext(), "", &run)).CreateUnreachable();
}

void install_runtime_first(Module& file) {
  constexpr int first_user_priority = 101;
  ir_builder b(file.getContext());
  auto* type = llvm::FunctionType::get(b.getVoidTy(), false);
  Function* start = Function::Create(type, Function::InternalLinkage, "ufunc.start", file);
  b.SetInsertPoint(BasicBlock::Create(file.getContext(), "", start));
  b.CreateCall(file.getOrInsertFunction("ufunc_install_runtime", type));
  b.CreateRetVoid();
  llvm::appendToGlobalCtors(file, start, first_user_priority);
}

}  // namespace

void emit_records(Module& file, std::span<const found_site> sites, std::span<const lowered_site> lowered,
                  std::span<const built_blocks> blocks, std::span<const kernel_module> modules) {
  std::vector<Constant*> module_of_site(sites.size());
  for (const kernel_module& module : modules) {
    Constant* emitted = emit_module(file, module);
    for (const std::size_t index : module.sites) module_of_site[index] = emitted;
  }
  for (std::size_t index = 0; index < sites.size(); ++index) {
    add_blocks(file, blocks[index]);
    replace_and_erase(sites[index].marker,
                      emit_record(file, sites[index], lowered[index], blocks[index], module_of_site[index]));
  }
  for (const found_site& site : sites) {
    for (Function* run : site.runs) drop_body(*run);
  }
  install_runtime_first(file);
}

}  // namespace ufunc::tool

#undef UFUNC_FIELD
