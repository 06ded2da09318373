// See access_builder.hpp.
#include "access_builder.hpp"

#include "../../stops/stops.hpp"

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>

namespace ufunc::tool {

void redirect(const access& which, Value* address) {
  which.at->setOperand(which.operand, address);
  if (auto* load = dyn_cast<llvm::LoadInst>(which.at)) load->setAlignment(which.alignment);
  if (auto* store = dyn_cast<llvm::StoreInst>(which.at)) store->setAlignment(which.alignment);
  if (auto* copy = dyn_cast<llvm::MemIntrinsic>(which.at)) {
    which.writes ? copy->setDestAlignment(which.alignment)
                 : cast<llvm::MemTransferInst>(copy)->setSourceAlignment(which.alignment);
  }
}

Value* access_builder::word(Value* structure, std::size_t offset) {
  return CreateAlignedLoad(getInt64Ty(), byte_offset(*this, structure, offset), llvm::Align(8));
}

Value* access_builder::number(Value* pointer) { return CreatePtrToInt(pointer, getInt64Ty()); }

Value* access_builder::as_global(Value* pointer) {
  return call_prelude(*this, "as_global", getPtrTy(), {pointer}, true);
}

Value* access_builder::is_aligned(Value* pointer, llvm::Align alignment) {
  return CreateIsNull(CreateAnd(CreatePtrToInt(pointer, getInt32Ty()), alignment.value() - 1));
}

Value* access_builder::is_own(Value* pointer) {
  Value* own = call_prelude(*this, "is_local", getInt1Ty(), {pointer}, true);
  for (GlobalVariable* bounds : span_bounds_())
    own = CreateOr(own, CreateICmpULT(CreateSub(number(pointer), word(bounds, 0)), word(bounds, 8)));
  return own;
}

std::string access_builder::quoted_name(const access& which) {
  for (const target& place : which.hosts) {
    if (!regions[place.region].name.empty()) return "'" + regions[place.region].name + "'";
  }
  return {};
}

void access_builder::stray_unless(Value* is_fine, const access& which, Value* address) {
  if (!which.is_expected)
    return stop_unless(*this, is_fine, detail::stop_kind::needs_cpu, "it wrote to the host's memory");
  const std::string name = quoted_name(which);
  stop_unless(*this, is_fine, detail::stop_kind::strayed,
              name.empty() ? "it followed a stray pointer"
                           : fmt::format("it {} outside {}", which.writes ? "wrote" : "read", name),
              {packet.links(), address});
}

std::optional<indexed_address> access_builder::as_indexed(const access& which) {
  if (which.may_be_own || which.hosts.size() != 1) return std::nullopt;
  scaled_indices indices;
  llvm::APInt offset(64, 0);
  Value* start = which.address();
  for (; isa<llvm::GEPOperator>(start); start = cast<llvm::GEPOperator>(start)->getPointerOperand()) {
    if (!cast<llvm::GEPOperator>(start)->collectOffset(function.getParent()->getDataLayout(), 64, indices,
                                                       offset))
      return std::nullopt;
  }
  if (indices.empty()) indices.insert({getInt64(0), llvm::APInt(64, which.alignment.value())});
  const auto& [index, scale] = indices.front();
  const bool is_plain = indices.size() == 1 && scale.isIntN(31) && !scale.isZero() &&
                        offset.isSignedIntN(31) &&
                        llvm::isAligned(which.alignment, scale.getZExtValue() | offset.getZExtValue());
  if (!is_plain || !fixed_pointers_.contains(start)) return std::nullopt;
  return indexed_address{start, index, scale.getZExtValue(), offset.getZExtValue()};
}

}  // namespace ufunc::tool
