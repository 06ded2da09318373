// See plan_accesses.hpp.
#include "plan_accesses.hpp"

#include "../../ir/analyses.hpp"
#include "../../ir/math_functions.hpp"
#include "../../stops/output.hpp"
#include "../../stops/stops.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace ufunc::tool {
namespace {

using route = access::route;

// Testing more copies in turn would take longer than a search.
constexpr std::size_t most_checked_regions = 16;

// A copy's target comes before its source.
llvm::SmallVector<access, 2> accesses_of(Instruction& instruction) {
  const llvm::DataLayout& layout = instruction.getModule()->getDataLayout();
  if (llvm::getLoadStorePointerOperand(&instruction) != nullptr) {
    const bool writes = isa<llvm::StoreInst>(instruction);
    return {{.at = &instruction,
             .operand = writes ? 1U : 0U,
             .bytes = layout.getTypeStoreSize(llvm::getLoadStoreType(&instruction)),
             .alignment = llvm::getLoadStoreAlignment(&instruction),
             .writes = writes}};
  }
  if (auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction))
    return {{update, 0, nullptr, layout.getTypeStoreSize(update->getType()), update->getAlign(), true}};
  if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction))
    return {
        {swap, 0, nullptr, layout.getTypeStoreSize(swap->getOperand(1)->getType()), swap->getAlign(), true}};
  llvm::SmallVector<access, 2> found;
  auto* call = dyn_cast<CallBase>(&instruction);
  if (auto* memory = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
    const auto* fixed = dyn_cast<llvm::ConstantInt>(memory->getLength());
    for (unsigned side = 0; side < (isa<llvm::MemTransferInst>(memory) ? 2 : 1); ++side) {
      found.push_back({call, side, fixed != nullptr ? nullptr : memory->getLength(),
                       fixed != nullptr ? fixed->getZExtValue() : 0, call->getParamAlign(side).valueOrOne(),
                       side == 0});
    }
  } else if (callee_name(&instruction) == array_data_marker) {
    found.push_back({call, 0, nullptr, sizeof(void*), llvm::Align(alignof(void*))});
  } else if (call != nullptr && is_output(*call)) {
    for (const unsigned index : string_arguments(*call)) found.push_back({call, index, nullptr, 1});
  } else if (call != nullptr && math_function_of(*call) != nullptr) {
    for (const llvm::Use& argument : call->args()) {
      if (argument->getType()->isPointerTy())
        found.push_back({call, argument.getOperandNo(), nullptr, 1, {}, true});
    }
  }
  return found;
}

void sort_targets(pointer_flow& flow, access& next) {
  const target_set targets = flow.targets_of(next.address());
  for (const target& place : targets) {
    const region& memory = flow.regions()[place.region];
    next.may_be_own |= memory.is_own() || memory.what == region::kind::unknown;
    if (!memory.is_own()) next.hosts.push_back(place);
  }
  // Nothing but a null pointer has no target.
  if (targets.empty()) next.hosts.push_back({flow.regions().beyond(no_region)});
}

// Leaves the targets that a kernel can write. Returns whether those are all.
bool keep_writable_targets(region_table& regions, access& write) {
  const std::size_t count = write.hosts.size();
  llvm::erase_if(write.hosts, [&](const target& place) { return !regions.can_be_written(place.region); });
  return write.hosts.size() == count;
}

// A stop that is not an error does not end the loop, since the element will be run again or finished on the
// CPU. But a static's table is not there to be checked until its stop has been passed.
bool ends_only_at(const llvm::Loop& loop, const BasicBlock& latch) {
  const auto is_repeated = [](const BasicBlock* exit) {
    const Instruction* last = exit->getTerminator()->getPrevNode();
    if (last == nullptr || callee_name(last) != stop_marker) return false;
    const detail::stop_kind kind = kind_of_stop(*cast<CallBase>(last));
    return kind > detail::stop_kind::bad_index && kind != detail::stop_kind::uninitialised;
  };
  const auto may_throw = [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallBase>(&instruction);
    return call != nullptr && !call->getCalledFunction()->isDeclaration() && !call->onlyReadsMemory();
  };
  return llvm::all_of(loop.blocks(), [&](const BasicBlock* block) {
    return llvm::none_of(*block, may_throw) &&
           (block == &latch || llvm::all_of(llvm::successors(block), [&](const BasicBlock* next) {
              return loop.contains(next) || is_repeated(next);
            }));
  });
}

struct loop_repeats {
  const llvm::SCEV* count;
  const llvm::SCEV* remainder = nullptr;  // the count holds only if this is zero
};

// LLVM counts the trips of `p != end` only in a loop that has no other exit, so this does the rest.
loop_repeats repeats_of(llvm::ScalarEvolution& evolution, const llvm::Loop& loop, const BasicBlock& latch) {
  const llvm::SCEV* known = evolution.getExitCount(&loop, &latch);
  const llvm::ICmpInst* test = loop.getLatchCmpInst();
  if (!isa<llvm::SCEVCouldNotCompute>(known) || test == nullptr || !test->isEquality() ||
      loop.contains(latch.getTerminator()->getSuccessor(test->isTrueWhenEqual() ? 0 : 1)))
    return {known};
  const auto as_number = [&](unsigned side) {
    const llvm::SCEV* value = evolution.getSCEV(test->getOperand(side));
    return value->getType()->isPointerTy() ? evolution.getLosslessPtrToIntExpr(value) : value;
  };
  if (isa<llvm::SCEVCouldNotCompute>(as_number(0)) || isa<llvm::SCEVCouldNotCompute>(as_number(1)))
    return {known};
  const auto* left = dyn_cast<llvm::SCEVAddRecExpr>(evolution.getMinusSCEV(as_number(1), as_number(0)));
  if (left == nullptr || left->getLoop() != &loop || !left->isAffine()) return {known};
  const auto* step = dyn_cast<llvm::SCEVConstant>(left->getStepRecurrence(evolution));
  // A narrower counter may be meant to wrap.
  if (step == nullptr || !step->getType()->isIntegerTy(64)) return {known};
  const llvm::SCEV* distance =
      step->getAPInt().isNegative() ? left->getStart() : evolution.getNegativeSCEV(left->getStart());
  const llvm::SCEV* size = evolution.getConstant(step->getAPInt().abs());
  return {evolution.getUDivExpr(distance, size), evolution.getURemExpr(distance, size)};
}

class access_planner {
 public:
  access_planner(pointer_flow& flow, Function& function, bool may_need_cpu)
      : flow_(flow), regions_(flow.regions()), function_(function), may_need_cpu_(may_need_cpu) {}

  void plan(access& next) {
    sort_targets(flow_, next);
    bool has_all_targets = !next.writes || keep_writable_targets(regions_, next);
    // An atomic instruction would fault on the element's own memory.
    if (next.writes && next.at->isAtomic() && std::exchange(next.may_be_own, false)) has_all_targets = false;
    const bool is_sure = has_all_targets && flow_.targets_of(next.address()).is_sure;
    next.alignment = std::min(next.alignment, llvm::Align(16));
    if (next.hosts.empty()) {
      next.way = is_sure ? route::direct : (next.may_be_own ? route::checked : route::refused);
      next.is_expected = has_all_targets;
      return;
    }
    if (next.hosts.size() == 1) regions_[next.hosts[0].region].is_sole_target = true;
    const bool is_string = isa<CallBase>(next.at) && is_output(*cast<CallBase>(next.at));
    const bool has_one_object = is_sure && !next.may_be_own && next.hosts.size() == 1;
    if (has_one_object && !next.hosts[0].at.is_exact() && !is_inside(next, next.hosts[0]))
      bound_offsets(next);
    next.is_expected = has_all_targets && llvm::all_of(next.hosts, [&](const target& place) {
                         return is_expected(next, place);
                       });
    if (!next.writes && (!next.is_expected || next.hosts.size() > most_checked_regions)) {
      next.way = is_string ? route::refused : route::looked_up;
      for (const target& place : next.hosts) regions_[place.region].is_looked_up |= !is_string;
      return;
    }
    next.way = has_one_object && is_inside(next, next.hosts[0]) ? route::proven : route::checked;
    for (const target& place : next.hosts) {
      region& memory = regions_[place.region];
      const bool is_part = is_sure && !is_string && is_inside(next, place);
      memory.is_read_directly = true;
      memory.read_begin =
          std::min(memory.read_begin, is_part ? static_cast<std::uint64_t>(place.at.first) : 0);
      memory.read_end = std::max(
          memory.read_end, is_part ? static_cast<std::uint64_t>(place.at.last) + next.bytes : memory.bytes);
    }
    settle_alignment(next, is_sure);
    for (const target& place : next.hosts) {
      region& memory = regions_[place.region];
      memory.used_alignment =
          std::max(memory.used_alignment, std::min(next.alignment.value(), memory.alignment));
      if (next.writes) note_write(next, place, is_sure);
    }
    if (next.way == route::checked && !next.may_be_own && next.hosts.size() == 1) hoist_check(next);
  }

 private:
  function_analyses& analyses() { return analyses_ ? *analyses_ : analyses_.emplace(function_); }

  bool is_inside(const access& next, const target& place) {
    const region& memory = regions_[place.region];
    return memory.is_object() && next.length == nullptr && place.at.is_bounded && place.at.first >= 0 &&
           next.bytes <= memory.bytes &&
           static_cast<std::uint64_t>(place.at.last) <= memory.bytes - next.bytes;
  }

  // A pointer cannot leave a table or a whole variable. A reference may be to a part of something larger,
  // such as a base class or an array's first item, so an index is only expected to stay inside if it starts
  // in an array there.
  bool is_expected(const access& next, const target& place) {
    const region& memory = regions_[place.region];
    if (memory.is_table() || is_inside(next, place)) return true;
    if (!memory.is_object()) return false;
    if (memory.form != detail::capture_kind::object) return true;
    if (place.at.is_exact() && next.length == nullptr) return false;
    // A call that waits in any case need not take the chance. This may be the base of a larger object.
    if (may_need_cpu_) return false;
    return llvm::any_of(memory.layout->arrays, [&](const array_member& array) {
      return static_cast<std::uint64_t>(std::max(place.at.stride, place.at.longest_step)) < array.bytes &&
             (array.holds(place.at.first) || array.holds(place.at.first + place.at.stride));
    });
  }

  void note_write(const access& write, const target& place, bool is_sure) {
    region& memory = regions_[place.region];
    const std::uint64_t granule =
        write.length != nullptr ? 1 : llvm::MinAlign(write.alignment.value(), write.bytes | 8);
    memory.write_granule = memory.write_granule == 0 ? granule : std::min(memory.write_granule, granule);
    array_member part{0, memory.bytes};
    if (is_sure && is_inside(write, place)) {
      part = {static_cast<std::uint64_t>(place.at.first),
              static_cast<std::uint64_t>(place.at.last - place.at.first) + write.bytes};
    } else if (is_sure && memory.is_object() && memory.layout != nullptr) {
      for (const array_member& array : memory.layout->arrays) {
        if (array.holds(place.at.first) && array.holds(place.at.first + place.at.stride)) part = array;
      }
    }
    memory.write_begin = std::min(memory.write_begin, part.offset);
    memory.write_end = std::max(memory.write_end, part.offset + part.bytes);
  }

  // Uses the range of the index, as in `table[i % 8]`.
  void bound_offsets(access& next) {
    if (!regions_[next.hosts[0].region].is_object()) return;
    llvm::ScalarEvolution& evolution = analyses().evolution;
    const llvm::SCEV* address = evolution.getSCEV(next.address());
    const auto* base = dyn_cast<llvm::SCEVUnknown>(evolution.getPointerBase(address));
    const target_set of_base = base != nullptr ? flow_.targets_of(base->getValue()) : target_set{};
    if (of_base.targets.size() != 1 || !of_base.targets[0].at.is_exact()) return;
    const llvm::ConstantRange range = evolution.getSignedRange(evolution.removePointerBase(address));
    if (range.getSignedMin().getSignificantBits() > 48 || range.getSignedMax().getSignificantBits() > 48)
      return;
    const std::int64_t start = of_base.targets[0].at.first;
    const offsets& before = next.hosts[0].at;
    std::int64_t first = start + range.getSignedMin().getSExtValue();
    first += ((before.first - first) % before.stride + before.stride) % before.stride;
    const target bounded{next.hosts[0].region,
                         {first, start + range.getSignedMax().getSExtValue(), before.stride, true}};
    if (bounded.at.last >= first && is_inside(next, bounded)) next.hosts[0] = bounded;
  }

  // A copy is only as aligned as its type, and a misaligned load would be fatal to the GPU.
  void settle_alignment(access& next, bool is_sure) {
    const llvm::Align claimed = next.alignment;
    llvm::Align provable = claimed;
    bool is_exact = true;
    for (const target& place : next.hosts) {
      next.alignment = std::min(next.alignment, llvm::Align(regions_[place.region].alignment));
      provable =
          llvm::commonAlignment(provable, static_cast<std::uint64_t>(place.at.first | place.at.stride));
      is_exact &= place.at.is_exact();
    }
    if (next.way == route::proven || (is_sure && is_exact))
      next.alignment = std::min(next.alignment, provable);
    next.checks_alignment = next.alignment > (is_sure ? provable : llvm::Align(1));
    // An atomic access cannot be made in pieces.
    if (next.at->isAtomic() && next.alignment < claimed) {
      next.alignment = claimed;
      next.checks_alignment = true;
      next.way = route::checked;
    }
  }

  // Only if every trip makes the access and the loop cannot end early, so that the check fails no sooner than
  // it must.
  void hoist_check(access& next) {
    const llvm::Loop* loop = analyses().loops.getLoopFor(next.at->getParent());
    if (loop == nullptr || next.length != nullptr || loop->getLoopPreheader() == nullptr) return;
    const BasicBlock* latch = loop->getLoopLatch();
    if (latch == nullptr || !ends_only_at(*loop, *latch) ||
        !analyses().dominators.dominates(next.at->getParent(), latch))
      return;
    llvm::ScalarEvolution& evolution = analyses().evolution;
    const auto* steps = dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(next.address()));
    const auto [repeats, remainder] = repeats_of(evolution, *loop, *latch);
    if (steps == nullptr || steps->getLoop() != loop || !steps->isAffine() ||
        isa<llvm::SCEVCouldNotCompute>(repeats))
      return;
    const llvm::SCEV* step = steps->getStepRecurrence(evolution);
    if (next.checks_alignment && evolution.getMinTrailingZeros(step) < llvm::Log2(next.alignment)) return;
    const llvm::SCEV* last = evolution.getAddExpr(
        steps->getStart(),
        evolution.getMulExpr(step, evolution.getTruncateOrZeroExtend(repeats, step->getType())));
    Instruction* const place = loop->getLoopPreheader()->getTerminator();
    llvm::SCEVExpander expander = make_expander(evolution, "bound");
    if (!expander.isSafeToExpandAt(last, place) || !expander.isSafeToExpandAt(steps->getStart(), place))
      return;
    if (remainder != nullptr)
      next.ends_on_a_step = ir_builder(place).CreateIsNull(expander.expandCodeFor(remainder, nullptr, place));
    next.before_loop = place;
    next.first_address = expander.expandCodeFor(steps->getStart(), nullptr, place);
    next.last_address = expander.expandCodeFor(last, nullptr, place);
  }

  pointer_flow& flow_;
  region_table& regions_;
  Function& function_;
  bool may_need_cpu_;
  std::optional<function_analyses> analyses_;
};

}  // namespace

std::vector<access> plan_accesses(pointer_flow& flow) {
  const bool may_need_cpu = llvm::any_of(flow.functions(), [](Function* function) {
    return llvm::any_of(llvm::instructions(*function), [](const Instruction& next) {
      return callee_name(&next) == stop_marker &&
             kind_of_stop(cast<CallBase>(next)) == detail::stop_kind::needs_cpu;
    });
  });
  std::vector<access> planned;
  for (Function* function : flow.functions()) {
    const std::size_t first = planned.size();
    for (BasicBlock* block : llvm::ReversePostOrderTraversal<Function*>(function)) {
      for (Instruction& instruction : *block) llvm::append_range(planned, accesses_of(instruction));
    }
    access_planner planner(flow, *function, may_need_cpu);
    for (access& next : llvm::drop_begin(planned, first)) planner.plan(next);
  }
  return planned;
}

int host_region_written(pointer_flow& flow, Instruction& instruction) {
  for (access& next : accesses_of(instruction)) {
    if (!next.writes || flow.targets_of(next.address()).empty()) continue;
    sort_targets(flow, next);
    if (next.may_be_own) continue;
    const int region = next.hosts[0].region;
    keep_writable_targets(flow.regions(), next);
    if (next.hosts.empty()) return region;
  }
  return no_region;
}

}  // namespace ufunc::tool
