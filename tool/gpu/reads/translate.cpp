// See translate.hpp.
#include "translate.hpp"

#include "../../ir/passes.hpp"
#include "../atomics.hpp"
#include "../calls.hpp"
#include "../output.hpp"
#include "../stops.hpp"
#include "group_accesses.hpp"

#include <runtime/kernels/parameters.hpp>

#include <fmt/format.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <set>

namespace ufunc::tool {
namespace {

using detail::stop_kind;
using ufunc_kernels::mapping;

// Each takes six registers for as long as it is in use.
constexpr std::size_t most_cached_mappings = 4;

// start + index * scale + offset
struct indexed_address {
  Value* start;
  Value* index;
  std::uint64_t scale;
  std::uint64_t offset;
};

void redirect(const access& which, Value* address) {
  which.at->setOperand(which.operand, address);
  if (auto* load = dyn_cast<llvm::LoadInst>(which.at)) load->setAlignment(which.alignment);
  if (auto* store = dyn_cast<llvm::StoreInst>(which.at)) store->setAlignment(which.alignment);
  if (auto* copy = dyn_cast<llvm::MemIntrinsic>(which.at)) {
    which.writes ? copy->setDestAlignment(which.alignment)
                 : cast<llvm::MemTransferInst>(copy)->setSourceAlignment(which.alignment);
  }
}

// The function's own checks go before the instruction at which the builder stands.
class function_translator {
 public:
  function_translator(pointer_flow& flow, image_builder& image, Function& function,
                      llvm::function_ref<llvm::ArrayRef<GlobalVariable*>()> span_bounds)
      : flow_(flow),
        regions_(flow.regions()),
        image_(image),
        function_(function),
        span_bounds_(span_bounds),
        b_(function.getContext()) {}

  void translate(const access_group& group) {
    const access& leader = *group.leader;
    b_.SetInsertPoint(leader.at);
    if (leader.way == access::route::refused) {
      return stop_unless(
          b_, b_.getFalse(), stop_kind::needs_cpu,
          leader.writes ? "it wrote to the host's memory" : "it printed a string from the host's memory");
    }
    Value* found = nullptr;
    if (leader.way == access::route::proven) {
      found = in_copy(leader.hosts[0].region, leader.address());
      const region& memory = regions_[leader.hosts[0].region];
      if (leader.hosts[0].at.is_exact() && memory.what == region::kind::capture && memory.write_unit == 0)
        fixed_pointers_.insert(leader.at);
    } else if (leader.way == access::route::checked) {
      found = leader.before_loop != nullptr ? check_whole_loop(group) : check_index(group);
    } else if (leader.length != nullptr || leader.bytes > ufunc_kernels::snapshot_margin_bytes) {
      return copy_in_pieces(leader);
    } else {
      found = look_up(leader);
    }
    Value* const on_host = leader.address();
    redirect(leader, found);
    for (const auto& [follower, distance] : group.followers) {
      b_.SetInsertPoint(follower->at);
      redirect(*follower,
               distance ? byte_offset(b_, found, static_cast<std::uint64_t>(*distance))
                        : b_.CreatePtrAdd(found, b_.CreateSub(number(follower->address()), number(on_host))));
    }
  }

 private:
  Value* word(Value* structure, std::size_t offset) {
    return b_.CreateAlignedLoad(b_.getInt64Ty(), byte_offset(b_, structure, offset), llvm::Align(8));
  }
  Value* number(Value* pointer) { return b_.CreatePtrToInt(pointer, b_.getInt64Ty()); }
  Value* is_general() {
    return call_prelude(b_, is_general_marker.drop_front(prelude_prefix.size()), b_.getInt1Ty(), {}, true);
  }
  Value* as_global(Value* pointer) { return call_prelude(b_, "as_global", b_.getPtrTy(), {pointer}, true); }

  // From the start of an object. Where the pointer's own arithmetic shows that, the host's address is not
  // needed.
  Value* offset_in(int index, Value* pointer) {
    const target_set targets = flow_.targets_of(pointer);
    if (targets.is_sure && targets.targets.size() == 1 && targets.targets[0].region == index &&
        targets.targets[0].at.is_exact())
      return b_.getInt64(static_cast<std::uint64_t>(targets.targets[0].at.first));
    if (auto* step = dyn_cast<llvm::GEPOperator>(pointer)) {
      return b_.CreateAdd(offset_in(index, step->getPointerOperand()),
                          llvm::emitGEPOffset(&b_, function_.getParent()->getDataLayout(), step, true));
    }
    return b_.CreateSub(number(pointer), word(image_.address_of(index), 0));
  }

  Value* in_copy(int index, Value* pointer) {
    if (!image_.is_mapped(index)) return b_.CreatePtrAdd(image_.copy_of(index), offset_in(index, pointer));
    return as_global(b_.CreatePtrAdd(pointer, word(image_.mapping_of(index), offsetof(mapping, shift))));
  }

  // Whether `length` bytes from the pointer, one at least, are all in the region's copy.
  Value* is_in_copy(int index, Value* pointer, Value* length) {
    const region& memory = regions_[index];
    const bool is_mapped = image_.is_mapped(index);
    Value* offset =
        is_mapped ? b_.CreateSub(number(pointer), word(image_.mapping_of(index), offsetof(mapping, host)))
                  : b_.CreateSub(offset_in(index, pointer), b_.getInt64(memory.read_begin));
    Value* bytes = is_mapped ? word(image_.mapping_of(index), offsetof(mapping, bytes))
                             : b_.getInt64(memory.read_end - memory.read_begin);
    return b_.CreateICmpULT(offset, b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, bytes,
                                                             b_.CreateSub(length, b_.getInt64(1))));
  }

  Value* is_aligned(Value* pointer, llvm::Align alignment) {
    return b_.CreateIsNull(b_.CreateAnd(b_.CreatePtrToInt(pointer, b_.getInt32Ty()), alignment.value() - 1));
  }

  Value* is_own(Value* pointer) {
    Value* own = call_prelude(b_, "is_local", b_.getInt1Ty(), {pointer}, true);
    for (GlobalVariable* bounds : span_bounds_())
      own =
          b_.CreateOr(own, b_.CreateICmpULT(b_.CreateSub(number(pointer), word(bounds, 0)), word(bounds, 8)));
    return own;
  }

  std::string quoted_name(const access& which) {
    for (const target& place : which.hosts) {
      if (!regions_[place.region].name.empty()) return "'" + regions_[place.region].name + "'";
    }
    return {};
  }

  void stray_unless(Value* is_fine, const access& which, Value* address) {
    if (!which.is_expected)
      return stop_unless(b_, is_fine, stop_kind::needs_cpu, "it wrote to the host's memory");
    const std::string name = quoted_name(which);
    stop_unless(b_, is_fine, stop_kind::strayed,
                name.empty() ? "it followed a stray pointer"
                             : fmt::format("it {} outside {}", which.writes ? "wrote" : "read", name),
                {image_.links(), address});
  }

  // Only if the start is the very pointer that the runtime has read for the region.
  std::optional<indexed_address> as_indexed(const access& which) {
    if (which.may_be_own || which.hosts.size() != 1) return std::nullopt;
    scaled_indices indices;
    llvm::APInt offset(64, 0);
    Value* start = which.address();
    for (; isa<llvm::GEPOperator>(start); start = cast<llvm::GEPOperator>(start)->getPointerOperand()) {
      if (!cast<llvm::GEPOperator>(start)->collectOffset(function_.getParent()->getDataLayout(), 64, indices,
                                                         offset))
        return std::nullopt;
    }
    if (indices.empty()) indices.insert({b_.getInt64(0), llvm::APInt(64, which.alignment.value())});
    const auto& [index, scale] = indices.front();
    const bool is_plain = indices.size() == 1 && scale.isIntN(31) && !scale.isZero() &&
                          offset.isSignedIntN(31) &&
                          llvm::isAligned(which.alignment, scale.getZExtValue() | offset.getZExtValue());
    if (!is_plain || !fixed_pointers_.contains(start)) return std::nullopt;
    return indexed_address{start, index, scale.getZExtValue(), offset.getZExtValue()};
  }

  Value* check(const access_group& group) {
    const access& leader = *group.leader;
    Value* const address = leader.address();
    Value* const lowest = byte_offset(b_, address, static_cast<std::uint64_t>(group.begin));
    Value* const length = leader.length != nullptr
                              ? b_.CreateZExt(leader.length, b_.getInt64Ty())
                              : b_.getInt64(static_cast<std::uint64_t>(group.end - group.begin));
    Value* is_fine = leader.may_be_own ? is_own(address) : nullptr;
    Value* found = leader.may_be_own ? address : nullptr;
    for (const target& place : leader.hosts) {
      Value* is_here = is_in_copy(place.region, lowest, length);
      Value* here = in_copy(place.region, address);
      found = found == nullptr ? here : b_.CreateSelect(is_fine, found, here);
      is_fine = is_fine == nullptr ? is_here : b_.CreateOr(is_fine, is_here);
    }
    if (leader.checks_alignment) is_fine = b_.CreateAnd(is_fine, is_aligned(found, leader.alignment));
    if (leader.length != nullptr) is_fine = b_.CreateOr(is_fine, b_.CreateIsNull(length));
    stray_unless(is_fine, leader, address);
    return found;
  }

  // A thread of a for_each has one position, so the parts of a check that are the same for all are not spread
  // over many elements. The runtime has worked those out for an index from the table's own start.
  Value* check_index(const access_group& group) {
    const access& leader = *group.leader;
    const std::optional<indexed_address> parts =
        regions_.facts().is_loop() && leader.length == nullptr ? as_indexed(leader) : std::nullopt;
    if (!parts || !regions_[leader.hosts[0].region].is_table() ||
        flow_.targets_of(parts->start).targets[0].at != offsets{} ||
        leader.alignment > regions_[leader.hosts[0].region].alignment)
      return check(group);
    Value* const window = image_.start_of(leader.hosts[0].region);
    Value* const scaled =
        b_.CreateMul(b_.CreateSExt(parts->index, b_.getInt64Ty()), b_.getInt64(parts->scale));
    Value* const offset =
        b_.CreateAdd(scaled, b_.CreateAdd(word(window, offsetof(mapping, host)), b_.getInt64(parts->offset)));
    Value* limit = word(window, offsetof(mapping, bytes));
    // An aligned item that starts inside also ends there.
    if (const auto length = static_cast<std::uint64_t>(group.end - group.begin);
        length > leader.alignment.value())
      limit = b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, limit, b_.getInt64(length - 1));
    stray_unless(
        b_.CreateICmpULT(b_.CreateAdd(offset, b_.getInt64(static_cast<std::uint64_t>(group.begin))), limit),
        leader, leader.address());
    return as_global(
        b_.CreatePtrAdd(b_.CreateIntToPtr(word(window, offsetof(mapping, shift)), b_.getPtrTy()), offset));
  }

  Value* check_whole_loop(const access_group& group) {
    const access& leader = *group.leader;
    const int index = leader.hosts[0].region;
    b_.SetInsertPoint(leader.before_loop);
    b_.SetCurrentDebugLocation(leader.at->getDebugLoc());
    const auto holds = [&](Value* address) {
      return is_in_copy(index, byte_offset(b_, address, static_cast<std::uint64_t>(group.begin)),
                        b_.getInt64(static_cast<std::uint64_t>(group.end - group.begin)));
    };
    Value* starts_well = holds(leader.first_address);
    if (leader.checks_alignment)
      starts_well =
          b_.CreateAnd(starts_well, is_aligned(in_copy(index, leader.first_address), leader.alignment));
    if (leader.ends_on_a_step != nullptr) starts_well = b_.CreateAnd(starts_well, leader.ends_on_a_step);
    stray_unless(b_.CreateAnd(starts_well, holds(leader.last_address)), leader,
                 b_.CreateSelect(starts_well, leader.last_address, leader.first_address));
    b_.SetInsertPoint(leader.at);
    return in_copy(index, leader.address());
  }

  // The begin, the end and the shift of the mapping that the last look-up from the same source has found. It
  // starts as the one that holds that source's own pointer, if the runtime knows the pointer, and as the
  // largest otherwise.
  Value* cached_mapping(const access& which) {
    auto known =
        llvm::find_if(which.hosts, [&](const target& place) { return regions_[place.region].is_pointee(); });
    if (known == which.hosts.end())
      known = llvm::find_if(which.hosts, [&](const target& place) {
        return regions_[place.region].what == region::kind::capture;
      });
    const int source = known != which.hosts.end() ? known->region : no_region;
    if (const auto found = caches_.find(source); found != caches_.end()) return found->second;
    if (caches_.size() >= most_cached_mappings) return std::prev(caches_.end())->second;
    llvm::AllocaInst* cache =
        make_local(function_, llvm::ArrayType::get(b_.getInt64Ty(), sizeof(mapping) / 8));
    cache->setName("cached");
    ir_builder top(cache->getNextNode());
    Value* first = source != no_region
                       ? image_.hint_of(source)
                       : byte_offset(top, image_.links(), offsetof(ufunc_kernels::links, largest));
    const auto given = [&](std::size_t at) {
      return top.CreateLoad(top.getInt64Ty(), byte_offset(top, first, at));
    };
    Value* begin = given(offsetof(mapping, host));
    top.CreateStore(begin, cache);
    top.CreateStore(top.CreateAdd(begin, given(offsetof(mapping, bytes))), byte_offset(top, cache, 8));
    top.CreateStore(given(offsetof(mapping, shift)), byte_offset(top, cache, 16));
    return caches_[source] = cache;
  }

  void miss_unless(Value* is_found, const access& which, Value* address) {
    if (which.is_expected) return stray_unless(is_found, which, address);
    const std::string name = quoted_name(which);
    stop_unless(b_, is_found, stop_kind::missed,
                name.empty() ? "it followed a pointer" : "it followed a pointer from " + name,
                {image_.links(), address});
  }

  // Leaves the builder on the path that is taken if the condition is false.
  void branch_unless(Value* condition, const access& which) {
    b_.SetInsertPoint(llvm::SplitBlockAndInsertIfElse(condition, &*b_.GetInsertPoint(), false));
    b_.SetCurrentDebugLocation(which.at->getDebugLoc());
  }

  // After a branch that only the second of two ways to the access has taken.
  Value* join(const access& which, Value* first, BasicBlock* first_from, Value* second) {
    BasicBlock* const second_from = b_.GetInsertBlock();
    b_.SetInsertPoint(which.at);
    llvm::PHINode* either = b_.CreatePHI(b_.getPtrTy(), 2);
    either->addIncoming(first, first_from);
    either->addIncoming(second, second_from);
    return either;
  }

  Value* look_up(const access& which) {
    Value* const address = which.address();
    BasicBlock* const before = b_.GetInsertBlock();
    Value* const alignment = b_.getInt32(static_cast<std::uint32_t>(which.alignment.value()));
    if (const std::optional<indexed_address> parts = as_indexed(which);
        parts && regions_[which.hosts[0].region].is_pointee() &&
        static_cast<std::int64_t>(parts->offset) >= 0) {
      const auto [is_near, near] = index_from_start(which, *parts);
      branch_unless(is_near, which);
      Value* far = call_prelude(b_, "look_up_item", b_.getPtrTy(),
                                {is_general(), image_.links(), byte_offset(b_, parts->start, parts->offset),
                                 b_.CreateSExt(parts->index, b_.getInt64Ty()),
                                 b_.getInt32(static_cast<std::uint32_t>(parts->scale)), alignment});
      miss_unless(b_.CreateIsNotNull(far), which, nullptr);
      return as_global(join(which, near, before, far));
    }
    if (which.may_be_own) branch_unless(is_own(address), which);
    Instruction* const next = &*b_.GetInsertPoint();
    Value* cache = cached_mapping(which);
    Value* is_cached =
        call_prelude(b_, "is_between", b_.getInt1Ty(), {address, word(cache, 0), word(cache, 8)}, true);
    branch_unless(b_.CreateAnd(is_cached, is_aligned(address, which.alignment)), which);
    miss_unless(call_prelude(b_, "look_up", b_.getInt1Ty(),
                             {is_general(), image_.links(), cache, address, alignment,
                              b_.getInt1(!which.is_expected)}),
                which, nullptr);
    b_.SetInsertPoint(next);
    b_.SetCurrentDebugLocation(which.at->getDebugLoc());
    Value* found = as_global(b_.CreatePtrAdd(address, word(cache, offsetof(mapping, shift))));
    return which.may_be_own ? join(which, address, before, found) : found;
  }

  // Whether the index is inside the mapping that starts at the pointer, and the address on the GPU if it is.
  // All but one comparison and one addition are the same for every element, and leave the loops.
  std::pair<Value*, Value*> index_from_start(const access& which, const indexed_address& parts) {
    Value* const range = image_.mapping_of(which.hosts[0].region);
    Value* const start = b_.CreateIntToPtr(word(range, offsetof(mapping, shift)), b_.getPtrTy());
    region& memory = regions_[which.hosts[0].region];
    memory.alignment = std::max(memory.alignment, which.alignment.value());
    // The first byte is enough, since a snapshot has margins.
    Value* room = b_.CreateBinaryIntrinsic(llvm::Intrinsic::usub_sat, word(range, offsetof(mapping, bytes)),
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

  // A long read may cross from one mapping to another.
  void copy_in_pieces(const access& which) {
    Value* const from = which.address();
    auto* copy = dyn_cast<llvm::MemTransferInst>(which.at);
    Value* const to = copy != nullptr ? copy->getRawDest()
                                      : make_local(function_, which.at->getType(), which.alignment.value());
    Value* const length =
        which.length != nullptr ? b_.CreateZExt(which.length, b_.getInt64Ty()) : b_.getInt64(which.bytes);
    Value* done =
        call_prelude(b_, "copy_looked_up", b_.getInt64Ty(),
                     {image_.links(), to, from, length, which.may_be_own ? is_own(from) : b_.getFalse()});
    miss_unless(b_.CreateICmpEQ(done, length), which, b_.CreatePtrAdd(from, done));
    if (copy == nullptr) return redirect(which, to);
    copy->eraseFromParent();
  }

  pointer_flow& flow_;
  region_table& regions_;
  image_builder& image_;
  Function& function_;
  llvm::function_ref<llvm::ArrayRef<GlobalVariable*>()> span_bounds_;
  ir_builder b_;
  std::map<int, Value*> caches_;
  llvm::SmallPtrSet<Value*, 8> fixed_pointers_;  // the loads that read one known place
};

// A pointer that may lead anywhere is the element's own if it is to a local, or inside one of these.
std::vector<GlobalVariable*> note_span_bounds(Function& entry, const site_body& body,
                                              std::uint32_t unstaged) {
  ir_builder b(&entry.getEntryBlock(), entry.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  std::vector<GlobalVariable*> bounds;
  for (const auto [k, form] : llvm::enumerate(body.slots)) {
    if (form.kind != detail::slot_kind::span || (unstaged >> k & 1) != 0) continue;
    Value* local = entry.getArg(static_cast<unsigned>(k) + 1);
    bounds.push_back(
        add_element_variable(*entry.getParent(), llvm::ArrayType::get(b.getInt64Ty(), 2), "span"));
    b.CreateStore(b.CreateLoad(b.getInt64Ty(), local), bounds.back());
    Value* items = b.CreateLoad(b.getInt64Ty(), byte_offset(b, local, offsetof(detail::span_local, size)));
    b.CreateStore(b.CreateMul(items, b.getInt64(form.item_bytes)), byte_offset(b, bounds.back(), 8));
  }
  return bounds;
}

// The region of the frozen function that covers every look-up, if one does.
int promise_of_look_ups(llvm::ArrayRef<access> accesses, region_table& regions) {
  std::set<int> promises;
  for (const access& next : accesses) {
    for (const target& place : next.hosts) {
      const region& memory = regions[place.region];
      const bool never_changes =
          memory.what == region::kind::function || (llvm::isa_and_nonnull<GlobalVariable>(memory.symbol) &&
                                                    cast<GlobalVariable>(memory.symbol)->isConstant());
      if (next.way == access::route::looked_up && !never_changes) promises.insert(memory.promise);
    }
  }
  return promises.size() == 1 ? *promises.begin() : no_region;
}

// Most comparisons with a symbol's address choose a callee, in the middle of a walk.
void compare_addresses_quickly(Function& function) {
  for (auto* test : all_of_kind<llvm::ICmpInst>(function)) {
    if (!test->isEquality() || !test->getOperand(0)->getType()->isPointerTy()) continue;
    llvm::APInt offset(64, 0);
    auto* symbol = dyn_cast<llvm::GlobalObject>(test->getOperand(1)->stripAndAccumulateConstantOffsets(
        function.getParent()->getDataLayout(), offset, true));
    if (symbol == nullptr || !offset.isIntN(20) || symbol->isDeclaration() || is_element_variable(*symbol))
      continue;
    ir_builder b(test);
    Value* is_same =
        call_prelude(b, "is_same_address", b.getInt1Ty(), {test->getOperand(0), test->getOperand(1)}, true);
    replace_and_erase(test, test->isTrueWhenEqual() ? is_same : b.CreateNot(is_same));
  }
}

// What still uses a symbol, or the state, wants its address on the host.
void load_host_addresses(pointer_flow& flow, image_builder& image, Function& function, bool is_entry) {
  ir_builder b(&function.getEntryBlock(), function.getEntryBlock().begin());
  llvm::DenseMap<Value*, Value*> addresses;
  for (Instruction* instruction : all_of_kind<Instruction>(function)) {
    for (llvm::Use& use : instruction->operands()) {
      const auto* call = dyn_cast<CallBase>(instruction);
      if (call != nullptr &&
          (call->isCallee(&use) || callee_name(call) == stop_marker || is_annotation(*call)))
        continue;
      Value* const base = use.get();
      const bool is_state = is_entry && base == function.getArg(0);
      if (!is_state && (!isa<llvm::GlobalObject>(base) || is_element_variable(*base) || image.owns(*base)))
        continue;
      Value*& address = addresses[base];
      if (address == nullptr) {
        address = b.CreateLoad(b.getPtrTy(),
                               image.address_of(is_state ? region_table::state : flow.regions().of(*base)),
                               "address");
      }
      use.set(address);
    }
  }
}

}  // namespace

image_offsets translate_accesses(pointer_flow& flow, llvm::ArrayRef<Function*> entries,
                                 const site_facts& facts, lowered_site& lowered) {
  std::vector<access> accesses = plan_accesses(flow);
  Module& module = *entries.front()->getParent();
  image_builder image(flow, module);
  lowered.snapshot_promise = promise_of_look_ups(accesses, flow.regions());
  lowered.traits.looks_up =
      llvm::any_of(accesses, [](const access& next) { return next.way == access::route::looked_up; });
  lowered.traits.reads_anywhere = llvm::any_of(accesses, [&](const access& next) {
    return llvm::any_of(next.hosts,
                        [&](const target& place) { return !flow.regions().has_known_start(place.region); });
  });
  std::optional<std::vector<GlobalVariable*>> bounds;
  const auto span_bounds = [&]() -> llvm::ArrayRef<GlobalVariable*> {
    return bounds ? *bounds
                  : bounds.emplace(
                        note_span_bounds(*entries.front(), facts.bodies.front(), lowered.unstaged_operands));
  };

  llvm::SmallPtrSet<Function*, 8> has_checks;
  llvm::MutableArrayRef<access> rest = accesses;
  for (Function* function : flow.functions()) {
    const auto own = rest.take_while([&](const access& next) { return next.at->getFunction() == function; });
    rest = rest.drop_front(own.size());
    function_translator translator(flow, image, *function, span_bounds);
    for (const access_group& group : group_accesses({const_cast<access*>(own.data()), own.size()})) {
      if (group.leader->way != access::route::proven) has_checks.insert(function);
      translator.translate(group);
    }
  }
  for (auto* call : all_of_kind<CallBase>(module)) {
    ir_builder b(call);
    if (callee_name(call) == array_data_marker) {
      replace_and_erase(call, b.CreateLoad(b.getPtrTy(), call->getArgOperand(0), "data"));
    } else if (callee_name(call) == address_marker &&
               isa<llvm::ConstantPointerNull>(call->getArgOperand(0))) {
      call->setArgOperand(0, image.links());
    } else if (is_annotation(*call) && !call->isLifetimeStartOrEnd()) {
      call->eraseFromParent();
    }
  }
  hold_back_output(flow.functions(), entries, *image.links());
  // The call must then wait for its kernel, and undo the writes that have left a lock held.
  if (facts.is_loop()) lowered.traits.needs_cpu |= end_waits_after_stops(flow.functions(), *image.links());
  for (Function* function : flow.functions()) {
    compare_addresses_quickly(*function);
    run_passes(*function, has_checks.contains(function)
                              ? "instsimplify,early-cse,simplifycfg,loop-mssa(licm),adce"
                              : "adce");
  }
  spell_out_constants(module);
  for (Function* function : flow.functions())
    load_host_addresses(flow, image, *function, llvm::is_contained(entries, function));
  return image.lay_out(lowered);
}

}  // namespace ufunc::tool
