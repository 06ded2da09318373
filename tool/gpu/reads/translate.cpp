// See translate.hpp.
#include "translate.hpp"

#include "../../ir/passes.hpp"
#include "../../stops/calls.hpp"
#include "../../stops/output.hpp"
#include "../../stops/stops.hpp"
#include "atomics.hpp"
#include "group_accesses.hpp"
#include "join_checks.hpp"
#include "look_ups.hpp"
#include "range_checks.hpp"

#include <runtime/kernels/parameters.hpp>

#include <set>

namespace ufunc::tool {
namespace {

// Sends the leader by its route, and its followers to the same copy.
void translate_group(access_builder& b, look_up_builder& look_ups, const access_group& group) {
  const access& leader = *group.leader;
  b.SetInsertPoint(leader.at);
  if (leader.way == access::route::refused) {
    return stop_unless(
        b, b.getFalse(), detail::stop_kind::needs_cpu,
        leader.writes ? "it wrote to the host's memory" : "it printed a string from the host's memory");
  }
  Value* found = nullptr;
  if (leader.way == access::route::proven) {
    found = in_copy(b, leader.hosts[0].region, leader.address());
    const region& memory = b.regions[leader.hosts[0].region];
    if (leader.hosts[0].at.is_exact() && memory.what == region::kind::capture && memory.write_granule == 0)
      b.add_fixed_pointer(leader.at);
  } else if (leader.way == access::route::checked) {
    found = check_range(b, group);
  } else if (leader.length != nullptr || leader.bytes > ufunc_kernels::snapshot_margin_bytes) {
    return look_ups.copy_in_pieces(leader);
  } else {
    found = look_ups.look_up(leader);
  }
  Value* const on_host = leader.address();
  redirect(leader, found);
  for (const auto& [follower, distance] : group.followers) {
    b.SetInsertPoint(follower->at);
    redirect(*follower,
             distance ? byte_offset(b, found, static_cast<std::uint64_t>(*distance))
                      : b.CreatePtrAdd(found, b.CreateSub(b.number(follower->address()), b.number(on_host))));
  }
}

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
void load_host_addresses(pointer_flow& flow, packet_builder& packet, Function& function, bool is_entry) {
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
      if (!is_state && (!isa<llvm::GlobalObject>(base) || is_element_variable(*base) || packet.owns(*base)))
        continue;
      Value*& address = addresses[base];
      if (address == nullptr) {
        address = b.CreateLoad(b.getPtrTy(),
                               packet.address_of(is_state ? region_table::state : flow.regions().of(*base)),
                               "address");
      }
      use.set(address);
    }
  }
}

}  // namespace

packet_offsets translate_accesses(pointer_flow& flow, llvm::ArrayRef<Function*> entries,
                                  const site_facts& facts, lowered_site& lowered) {
  std::vector<access> accesses = plan_accesses(flow);
  Module& module = *entries.front()->getParent();
  packet_builder packet(flow, module);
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
    access_builder b(flow, packet, *function, span_bounds);
    look_up_builder look_ups(b);
    for (const access_group& group : group_accesses({const_cast<access*>(own.data()), own.size()})) {
      if (group.leader->way != access::route::proven) has_checks.insert(function);
      translate_group(b, look_ups, group);
    }
  }
  for (auto* call : all_of_kind<CallBase>(module)) {
    ir_builder b(call);
    if (callee_name(call) == array_data_marker) {
      replace_and_erase(call, b.CreateLoad(b.getPtrTy(), call->getArgOperand(0), "data"));
    } else if (callee_name(call) == address_marker &&
               isa<llvm::ConstantPointerNull>(call->getArgOperand(0))) {
      call->setArgOperand(0, packet.links());
    } else if (is_annotation(*call) && !call->isLifetimeStartOrEnd()) {
      call->eraseFromParent();
    }
  }
  hold_back_output(flow.functions(), entries, *packet.links());
  // The call must then wait for its kernel, and undo the writes that have left a lock held.
  if (facts.is_loop()) lowered.traits.needs_cpu |= end_waits_after_stops(flow.functions(), *packet.links());
  for (Function* function : flow.functions()) {
    compare_addresses_quickly(*function);
    run_passes(*function, has_checks.contains(function)
                              ? "instsimplify,early-cse,simplifycfg,loop-mssa(licm),adce"
                              : "adce");
    // A thread of a for_each has one position, so it has no other loads to overlap with those that it waits
    // for.
    if (facts.is_loop()) join_checks(*function);
  }
  spell_out_constants(module);
  for (Function* function : flow.functions())
    load_host_addresses(flow, packet, *function, llvm::is_contained(entries, function));
  return packet.lay_out(lowered);
}

}  // namespace ufunc::tool
