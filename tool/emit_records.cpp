// See emit_records.hpp.
#include "emit_records.hpp"

#include "ir/ir.hpp"
#include "report.hpp"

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

Constant* emit_failure_sites(Module& file, const lowered_site& lowered) {
  constant_writer writer(file, sizeof(detail::failure_site));
  for (const lowered_failure& failure : lowered.failures) {
    writer.next_item();
    writer.set(UFUNC_FIELD(failure_site, kind), failure.kind);
    writer.set(UFUNC_FIELD(failure_site, line), failure.location.line);
    writer.set_text(UFUNC_FIELD(failure_site, file), failure.location.file);
    writer.set_text(UFUNC_FIELD(failure_site, text), failure.text);
  }
  return writer.finish();
}

Constant* emit_captures(Module& file, const lowered_site& lowered) {
  constant_writer writer(file, sizeof(detail::capture));
  for (const lowered_capture& capture : lowered.captures) {
    writer.next_item();
    writer.set(UFUNC_FIELD(capture, kind), capture.kind);
    writer.set(UFUNC_FIELD(capture, pointer_offset), capture.pointer_offset);
    writer.set(UFUNC_FIELD(capture, extent_offset), capture.extent_offset);
    writer.set(UFUNC_FIELD(capture, image_offset), capture.image_offset);
    writer.set(UFUNC_FIELD(capture, bytes), capture.bytes);
    writer.set(UFUNC_FIELD(capture, address), capture.address);
    writer.set_text(UFUNC_FIELD(capture, name), capture.name);
  }
  return writer.finish();
}

Constant* emit_gpu_code(Module& file, const lowered_site& lowered, Constant* module) {
  const bool has_tables = llvm::any_of(lowered.captures, [](const lowered_capture& capture) {
    return capture.kind != detail::capture_kind::object && capture.kind != detail::capture_kind::global;
  });
  constant_writer writer(file, sizeof(detail::gpu_code));
  writer.next_item();
  writer.set(UFUNC_FIELD(gpu_code, module), module);
  writer.set_text(UFUNC_FIELD(gpu_code, kernel_prefix), lowered.name_space);
  writer.set_new_word(UFUNC_FIELD(gpu_code, loaded));
  writer.set(UFUNC_FIELD(gpu_code, failure_sites), emit_failure_sites(file, lowered));
  writer.set(UFUNC_FIELD(gpu_code, captures), emit_captures(file, lowered));
  writer.set(UFUNC_FIELD(gpu_code, failure_site_count), static_cast<std::int32_t>(lowered.failures.size()));
  writer.set(UFUNC_FIELD(gpu_code, capture_count), static_cast<std::int32_t>(lowered.captures.size()));
  writer.set(UFUNC_FIELD(gpu_code, image_bytes), lowered.image_bytes);
  writer.set(UFUNC_FIELD(gpu_code, stack_bytes), lowered.stack_bytes);
  writer.set(UFUNC_FIELD(gpu_code, operations), lowered.operations);
  writer.set(UFUNC_FIELD(gpu_code, has_tables), has_tables);
  writer.set(UFUNC_FIELD(gpu_code, image_in_memory), lowered.image_in_memory);
  return writer.finish();
}

Constant* emit_record(Module& file, const site& call_site, const lowered_site& lowered,
                      const built_blocks& blocks, Constant* module) {
  constant_writer writer(file, sizeof(detail::record));
  writer.next_item();
  writer.set(UFUNC_FIELD(record, description), call_site.description);
  std::size_t at = UFUNC_FIELD(record, blocks);
  for (const auto& of_body : blocks.bodies) {
    for (const built_block& block : of_body) {
      writer.set(at + UFUNC_FIELD(block, run), block.run);
      writer.set(at + UFUNC_FIELD(block, cycles), block.cycles);
      writer.set(at + UFUNC_FIELD(block, is_firm), block.is_firm);
      at += sizeof(detail::block);
    }
  }
  writer.set_text(UFUNC_FIELD(record, name), call_site.name);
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

void emit_records(Module& file, std::span<const site> sites, std::span<const lowered_site> lowered,
                  std::span<const built_blocks> blocks, std::span<const kernel_module> modules) {
  std::vector<Constant*> module_of_site(sites.size());
  for (const kernel_module& module : modules) {
    Constant* emitted = emit_module(file, module);
    for (const std::size_t index : module.sites) module_of_site[index] = emitted;
  }
  for (std::size_t index = 0; index < sites.size(); ++index) {
    replace_and_erase(sites[index].marker,
                      emit_record(file, sites[index], lowered[index], blocks[index], module_of_site[index]));
    for (const site_body& body : sites[index].bodies) drop_body(*body.run);
  }
  install_runtime_first(file);
}

}  // namespace ufunc::tool

#undef UFUNC_FIELD
