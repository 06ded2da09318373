// See table_indices.hpp.
#include "table_indices.hpp"

#include "../../ir/passes.hpp"

#include <llvm/IR/PatternMatch.h>

namespace ufunc::tool {
namespace {

// Null if the address has no index, or several.
Value* with_one_index(ir_builder& b, Value* address, const llvm::DataLayout& layout) {
  scaled_indices indices;
  llvm::APInt offset(64, 0);
  Value* start = address;
  for (; isa<llvm::GEPOperator>(start); start = cast<llvm::GEPOperator>(start)->getPointerOperand()) {
    if (!cast<llvm::GEPOperator>(start)->collectOffset(layout, 64, indices, offset)) return nullptr;
  }
  if (indices.size() != 1) return nullptr;
  Value* index = indices.front().first;
  llvm::APInt scale = indices.front().second;
  while (index->getType()->isIntegerTy(64)) {
    namespace pattern = llvm::PatternMatch;
    Value* inner = nullptr;
    const llvm::APInt* fixed = nullptr;
    if (pattern::match(index, pattern::m_AddLike(pattern::m_Value(inner), pattern::m_APInt(fixed)))) {
      offset += *fixed * scale;
    } else if (pattern::match(index, pattern::m_Shl(pattern::m_Value(inner), pattern::m_APInt(fixed)))) {
      scale <<= *fixed;
    } else if (pattern::match(index, pattern::m_Mul(pattern::m_Value(inner), pattern::m_APInt(fixed)))) {
      scale *= *fixed;
    } else {
      break;
    }
    index = inner;
  }
  if (scale.isZero() || !scale.isIntN(20)) return nullptr;
  return byte_offset(b, b.CreateGEP(llvm::ArrayType::get(b.getInt8Ty(), scale.getZExtValue()), start, index),
                     offset.getZExtValue());
}

}  // namespace

void spell_out_table_indices(pointer_flow& flow) {
  const auto is_table = [&](const target& place) { return flow.regions()[place.region].is_table(); };
  for (Function* function : flow.functions()) {
    for (Instruction* access : all_of_kind<Instruction>(*function)) {
      Value* address = isa<llvm::LoadInst>(access) ? access->getOperand(0) : address_written_by(*access);
      if (address == nullptr || !llvm::all_of(flow.targets_of(address), is_table)) continue;
      ir_builder b(access);
      if (Value* plain = with_one_index(b, address, function->getParent()->getDataLayout()))
        access->setOperand(isa<llvm::StoreInst>(access) ? 1 : 0, plain);
    }
  }
  for (Function* function : flow.functions()) run_passes(*function, "early-cse");
}

}  // namespace ufunc::tool
