// See range_checks.hpp.
#include "range_checks.hpp"

#include <runtime/kernels/parameters.hpp>

#include <llvm/Analysis/Utils/Local.h>

namespace ufunc::tool {
namespace {

using ufunc_kernels::mapping;

// From the start of an object. Where the pointer's own arithmetic shows that, the host's address is not
// needed.
Value* offset_in(access_builder& b, int index, Value* pointer) {
  const target_set targets = b.flow.targets_of(pointer);
  if (targets.is_sure && targets.targets.size() == 1 && targets.targets[0].region == index &&
      targets.targets[0].at.is_exact())
    return b.getInt64(static_cast<std::uint64_t>(targets.targets[0].at.first));
  if (auto* step = dyn_cast<llvm::GEPOperator>(pointer)) {
    return b.CreateAdd(offset_in(b, index, step->getPointerOperand()),
                       llvm::emitGEPOffset(&b, b.function.getParent()->getDataLayout(), step, true));
  }
  return b.CreateSub(b.number(pointer), b.word(b.packet.address_of(index), 0));
}

// Whether `length` bytes from the pointer, one at least, are all in the region's copy.
Value* is_in_copy(access_builder& b, int index, Value* pointer, Value* length) {
  const region& memory = b.regions[index];
  const bool is_mapped = b.packet.is_mapped(index);
  Value* offset =
      is_mapped ? b.CreateSub(b.number(pointer), b.word(b.packet.mapping_of(index), offsetof(mapping, host)))
                : b.CreateSub(offset_in(b, index, pointer), b.getInt64(memory.read_begin));
  Value* bytes = is_mapped ? b.word(b.packet.mapping_of(index), offsetof(mapping, bytes))
                           : b.getInt64(memory.read_end - memory.read_begin);
  return b.CreateICmpULT(
      offset, b.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, bytes, b.CreateSub(length, b.getInt64(1))));
}

Value* check(access_builder& b, const access_group& group) {
  const access& leader = *group.leader;
  Value* const address = leader.address();
  Value* const lowest = byte_offset(b, address, static_cast<std::uint64_t>(group.begin));
  Value* const length = leader.length != nullptr
                            ? b.CreateZExt(leader.length, b.getInt64Ty())
                            : b.getInt64(static_cast<std::uint64_t>(group.end - group.begin));
  Value* is_fine = leader.may_be_own ? b.is_own(address) : nullptr;
  Value* found = leader.may_be_own ? address : nullptr;
  for (const target& place : leader.hosts) {
    Value* is_here = is_in_copy(b, place.region, lowest, length);
    Value* here = in_copy(b, place.region, address);
    found = found == nullptr ? here : b.CreateSelect(is_fine, found, here);
    is_fine = is_fine == nullptr ? is_here : b.CreateOr(is_fine, is_here);
  }
  if (leader.checks_alignment) is_fine = b.CreateAnd(is_fine, b.is_aligned(found, leader.alignment));
  if (leader.length != nullptr) is_fine = b.CreateOr(is_fine, b.CreateIsNull(length));
  b.stray_unless(is_fine, leader, address);
  return found;
}

// A thread of a for_each has one position, so the parts of a check that are the same for all are not spread
// over many elements. The runtime has worked those out for an index from the table's own start.
Value* check_index(access_builder& b, const access_group& group) {
  const access& leader = *group.leader;
  const std::optional<indexed_address> parts =
      b.regions.facts().is_loop() && leader.length == nullptr ? b.as_indexed(leader) : std::nullopt;
  if (!parts || !b.regions[leader.hosts[0].region].is_table() ||
      b.flow.targets_of(parts->start).targets[0].at != offsets{} ||
      leader.alignment > b.regions[leader.hosts[0].region].alignment)
    return check(b, group);
  Value* const window = b.packet.start_of(leader.hosts[0].region);
  Value* const scaled = b.CreateMul(b.CreateSExt(parts->index, b.getInt64Ty()), b.getInt64(parts->scale));
  Value* const offset =
      b.CreateAdd(scaled, b.CreateAdd(b.word(window, offsetof(mapping, host)), b.getInt64(parts->offset)));
  Value* limit = b.word(window, offsetof(mapping, bytes));
  // An aligned item that starts inside also ends there.
  if (const auto length = static_cast<std::uint64_t>(group.end - group.begin);
      length > leader.alignment.value())
    limit = b.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, limit, b.getInt64(length - 1));
  b.stray_unless(
      b.CreateICmpULT(b.CreateAdd(offset, b.getInt64(static_cast<std::uint64_t>(group.begin))), limit),
      leader, leader.address());
  return b.as_global(
      b.CreatePtrAdd(b.CreateIntToPtr(b.word(window, offsetof(mapping, shift)), b.getPtrTy()), offset));
}

Value* check_whole_loop(access_builder& b, const access_group& group) {
  const access& leader = *group.leader;
  const int index = leader.hosts[0].region;
  b.SetInsertPoint(leader.before_loop);
  b.SetCurrentDebugLocation(leader.at->getDebugLoc());
  const auto holds = [&](Value* address) {
    return is_in_copy(b, index, byte_offset(b, address, static_cast<std::uint64_t>(group.begin)),
                      b.getInt64(static_cast<std::uint64_t>(group.end - group.begin)));
  };
  Value* starts_well = holds(leader.first_address);
  if (leader.checks_alignment)
    starts_well =
        b.CreateAnd(starts_well, b.is_aligned(in_copy(b, index, leader.first_address), leader.alignment));
  if (leader.ends_on_a_step != nullptr) starts_well = b.CreateAnd(starts_well, leader.ends_on_a_step);
  b.stray_unless(b.CreateAnd(starts_well, holds(leader.last_address)), leader,
                 b.CreateSelect(starts_well, leader.last_address, leader.first_address));
  b.SetInsertPoint(leader.at);
  return in_copy(b, index, leader.address());
}

}  // namespace

Value* in_copy(access_builder& b, int index, Value* pointer) {
  if (!b.packet.is_mapped(index))
    return b.CreatePtrAdd(b.packet.copy_of(index), offset_in(b, index, pointer));
  return b.as_global(b.CreatePtrAdd(pointer, b.word(b.packet.mapping_of(index), offsetof(mapping, shift))));
}

Value* check_range(access_builder& b, const access_group& group) {
  return group.leader->before_loop != nullptr ? check_whole_loop(b, group) : check_index(b, group);
}

}  // namespace ufunc::tool
