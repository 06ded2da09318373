// See look_ups.hpp.
#include "look_ups.hpp"

#include "../../stops/stops.hpp"

#include <runtime/kernels/parameters.hpp>

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace ufunc::tool {
namespace {

using ufunc_kernels::mapping;

// Each takes six registers for as long as it is in use.
constexpr std::size_t most_cached_mappings = 4;

}  // namespace

Value* look_up_builder::is_general() {
  return call_prelude(b_, is_general_marker.drop_front(prelude_prefix.size()), b_.getInt1Ty(), {}, true);
}

// The begin, the end and the shift of the mapping that the last look-up from the same source has found. It
// starts as the one that holds that source's own pointer, if the runtime knows the pointer, and as the
// largest otherwise.
Value* look_up_builder::cached_mapping(const access& which) {
  auto known =
      llvm::find_if(which.hosts, [&](const target& place) { return b_.regions[place.region].is_pointee(); });
  if (known == which.hosts.end())
    known = llvm::find_if(which.hosts, [&](const target& place) {
      return b_.regions[place.region].what == region::kind::capture;
    });
  const int source = known != which.hosts.end() ? known->region : no_region;
  if (const auto found = caches_.find(source); found != caches_.end()) return found->second;
  if (caches_.size() >= most_cached_mappings) return std::prev(caches_.end())->second;
  llvm::AllocaInst* cache =
      make_local(b_.function, llvm::ArrayType::get(b_.getInt64Ty(), sizeof(mapping) / 8));
  cache->setName("cached");
  ir_builder top(cache->getNextNode());
  Value* first = source != no_region
                     ? b_.packet.hint_of(source)
                     : byte_offset(top, b_.packet.links(), offsetof(ufunc_kernels::links, largest));
  const auto given = [&](std::size_t at) {
    return top.CreateLoad(top.getInt64Ty(), byte_offset(top, first, at));
  };
  Value* begin = given(offsetof(mapping, host));
  top.CreateStore(begin, cache);
  top.CreateStore(top.CreateAdd(begin, given(offsetof(mapping, bytes))), byte_offset(top, cache, 8));
  top.CreateStore(given(offsetof(mapping, shift)), byte_offset(top, cache, 16));
  return caches_[source] = cache;
}

void look_up_builder::miss_unless(Value* is_found, const access& which, Value* address) {
  if (which.is_expected) return b_.stray_unless(is_found, which, address);
  const std::string name = b_.quoted_name(which);
  stop_unless(b_, is_found, detail::stop_kind::missed,
              name.empty() ? "it followed a pointer" : "it followed a pointer from " + name,
              {b_.packet.links(), address});
}

// Leaves the builder on the path that is taken if the condition is false.
void look_up_builder::branch_unless(Value* condition, const access& which) {
  b_.SetInsertPoint(llvm::SplitBlockAndInsertIfElse(condition, &*b_.GetInsertPoint(), false));
  b_.SetCurrentDebugLocation(which.at->getDebugLoc());
}

// After a branch that only the second of two ways to the access has taken.
Value* look_up_builder::join(const access& which, Value* first, BasicBlock* first_from, Value* second) {
  BasicBlock* const second_from = b_.GetInsertBlock();
  b_.SetInsertPoint(which.at);
  llvm::PHINode* either = b_.CreatePHI(b_.getPtrTy(), 2);
  either->addIncoming(first, first_from);
  either->addIncoming(second, second_from);
  return either;
}

Value* look_up_builder::look_up(const access& which) {
  Value* const address = which.address();
  BasicBlock* const before = b_.GetInsertBlock();
  Value* const alignment = b_.getInt32(static_cast<std::uint32_t>(which.alignment.value()));
  if (const std::optional<indexed_address> parts = b_.as_indexed(which);
      parts && b_.regions[which.hosts[0].region].is_pointee() &&
      static_cast<std::int64_t>(parts->offset) >= 0) {
    const auto [is_near, near] = index_from_start(which, *parts);
    branch_unless(is_near, which);
    Value* far = call_prelude(b_, "look_up_item", b_.getPtrTy(),
                              {is_general(), b_.packet.links(), byte_offset(b_, parts->start, parts->offset),
                               b_.CreateSExt(parts->index, b_.getInt64Ty()),
                               b_.getInt32(static_cast<std::uint32_t>(parts->scale)), alignment});
    miss_unless(b_.CreateIsNotNull(far), which, nullptr);
    return b_.as_global(join(which, near, before, far));
  }
  if (which.may_be_own) branch_unless(b_.is_own(address), which);
  Instruction* const next = &*b_.GetInsertPoint();
  Value* cache = cached_mapping(which);
  Value* is_cached =
      call_prelude(b_, "is_between", b_.getInt1Ty(), {address, b_.word(cache, 0), b_.word(cache, 8)}, true);
  branch_unless(b_.CreateAnd(is_cached, b_.is_aligned(address, which.alignment)), which);
  miss_unless(call_prelude(b_, "look_up", b_.getInt1Ty(),
                           {is_general(), b_.packet.links(), cache, address, alignment,
                            b_.getInt1(!which.is_expected)}),
              which, nullptr);
  b_.SetInsertPoint(next);
  b_.SetCurrentDebugLocation(which.at->getDebugLoc());
  Value* found = b_.as_global(b_.CreatePtrAdd(address, b_.word(cache, offsetof(mapping, shift))));
  return which.may_be_own ? join(which, address, before, found) : found;
}

// Whether the index is inside the mapping that starts at the pointer, and the address on the GPU if it is.
// All but one comparison and one addition are the same for every element, and leave the loops.
std::pair<Value*, Value*> look_up_builder::index_from_start(const access& which,
                                                            const indexed_address& parts) {
  Value* const range = b_.packet.mapping_of(which.hosts[0].region);
  Value* const start = b_.CreateIntToPtr(b_.word(range, offsetof(mapping, shift)), b_.getPtrTy());
  region& memory = b_.regions[which.hosts[0].region];
  memory.alignment = std::max(memory.alignment, which.alignment.value());
  // The first byte is enough, since a snapshot has margins.
  Value* room = b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, b_.word(range, offsetof(mapping, bytes)),
                                         b_.getInt64(parts.offset));
  Value* limit = b_.CreateUDiv(room, b_.getInt64(parts.scale));
  Value* index = b_.CreateSExt(parts.index, b_.getInt64Ty());
  Value* is_inside = nullptr;
  Value* narrow = isa<llvm::SExtInst>(index) || isa<llvm::ZExtInst>(index)
                      ? cast<Instruction>(index)->getOperand(0)
                      : index;
  if (narrow->getType()->isIntegerTy(32)) {
    limit = b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, limit, b_.getInt64(std::uint64_t{1} << 31));
    is_inside = b_.CreateICmpULT(narrow, b_.CreateTrunc(limit, narrow->getType()));
  } else {
    is_inside = parts.scale % 2 == 0
                    ? call_prelude(b_, "is_index_below", b_.getInt1Ty(), {index, limit}, true)
                    : b_.CreateICmpULT(index, limit);
  }
  return {is_inside, byte_offset(b_, b_.CreatePtrAdd(start, b_.CreateMul(index, b_.getInt64(parts.scale))),
                                 parts.offset)};
}

void look_up_builder::copy_in_pieces(const access& which) {
  Value* const from = which.address();
  auto* copy = dyn_cast<llvm::MemTransferInst>(which.at);
  Value* const to = copy != nullptr ? copy->getRawDest()
                                    : make_local(b_.function, which.at->getType(), which.alignment.value());
  Value* const length =
      which.length != nullptr ? b_.CreateZExt(which.length, b_.getInt64Ty()) : b_.getInt64(which.bytes);
  Value* done =
      call_prelude(b_, "copy_looked_up", b_.getInt64Ty(),
                   {b_.packet.links(), to, from, length, which.may_be_own ? b_.is_own(from) : b_.getFalse()});
  miss_unless(b_.CreateICmpEQ(done, length), which, b_.CreatePtrAdd(from, done));
  if (copy == nullptr) return redirect(which, to);
  copy->eraseFromParent();
}

}  // namespace ufunc::tool
