// Takes structs, arrays and vectors apart. Every step that does so numbers the scalars alike: depth first, in
// the order of the members.
#pragma once

#include "ir.hpp"

#include <vector>

namespace ufunc::tool {

inline bool is_scalar(const Type* type) { return !type->isAggregateType() && !type->isVectorTy(); }

// The members, items or lanes of a type. A scalar has none.
inline unsigned part_count(Type* type) {
  if (auto* vector = dyn_cast<llvm::FixedVectorType>(type)) return vector->getNumElements();
  if (type->isArrayTy()) return static_cast<unsigned>(type->getArrayNumElements());
  return type->isStructTy() ? type->getStructNumElements() : 0;
}

inline Type* part_type(Type* type, unsigned index) {
  return type->getContainedType(type->isStructTy() ? index : 0);
}

inline std::uint64_t part_offset(Type* type, unsigned index, const llvm::DataLayout& layout) {
  if (auto* as_struct = dyn_cast<llvm::StructType>(type))
    return layout.getStructLayout(as_struct)->getElementOffset(index);
  return index * layout.getTypeAllocSize(part_type(type, index)).getFixedValue();
}

struct scalar_part {
  Type* type;
  std::uint64_t offset;  // in memory
};

// Void has none.
inline std::vector<scalar_part> scalars_of(Type* type, const llvm::DataLayout& layout,
                                           std::uint64_t offset = 0) {
  std::vector<scalar_part> found;
  if (is_scalar(type) && !type->isVoidTy()) found.push_back({type, offset});
  for (unsigned k = 0; k < part_count(type); ++k)
    llvm::append_range(found, scalars_of(part_type(type, k), layout, offset + part_offset(type, k, layout)));
  return found;
}

// Calls `visit(scalar, offset)` for each part of a constant that is not zero or undefined.
inline void for_each_scalar(Constant& value, std::uint64_t offset, const llvm::DataLayout& layout,
                            llvm::function_ref<void(Constant&, std::uint64_t)> visit) {
  if (value.isNullValue() || isa<llvm::UndefValue>(value)) return;
  if (is_scalar(value.getType())) return visit(value, offset);
  for (unsigned k = 0; Constant* part = value.getAggregateElement(k); ++k)
    for_each_scalar(*part, offset + part_offset(value.getType(), k, layout), layout, visit);
}

}  // namespace ufunc::tool
