// Writes C++ structs of the runtime's into a module, as constants.
#pragma once

#include "ir.hpp"

#include <map>

// The place of a field in one of the seams' structs.
#define UFUNC_FIELD(type, name) offsetof(detail::type, name)

namespace ufunc::tool {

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

  Constant* text(StringRef words) const {
    return constant(llvm::ConstantDataArray::getString(file_.getContext(), words));
  }
  void set_text(std::size_t offset, StringRef words) { set(offset, text(words)); }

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

  GlobalVariable* finish_writable() const {
    auto* variable = cast<GlobalVariable>(finish());
    variable->setConstant(false);
    return variable;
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

}  // namespace ufunc::tool
