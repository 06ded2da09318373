// See group_accesses.hpp.
#include "group_accesses.hpp"

#include <runtime/kernels/parameters.hpp>

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Support/KnownBits.h>

namespace ufunc::tool {
namespace {

constexpr std::int64_t margin = ufunc_kernels::snapshot_margin_bytes;

// A constant, plus an amount from 0 to `spread` that is a multiple of the lowest of `spread_bits`.
struct bounded_distance {
  std::int64_t least = 0;
  std::int64_t spread = 0;
  std::uint64_t spread_bits = 0;

  bounded_distance operator-(const bounded_distance& other) const {
    return {least - other.least - other.spread, spread + other.spread, spread_bits | other.spread_bits};
  }
};

// A walk down a tree reads `node->left` or `node->right`, which is one load with a small index.
bool add_step(const llvm::GEPOperator& step, const llvm::DataLayout& layout, bool may_vary,
              bounded_distance& total) {
  scaled_indices indices;
  llvm::APInt offset(64, 0);
  if (!step.collectOffset(layout, 64, indices, offset) || !offset.isSignedIntN(48)) return false;
  bounded_distance sum = total;
  sum.least += offset.getSExtValue();
  for (const auto& [index, scale] : indices) {
    const llvm::KnownBits bits = llvm::computeKnownBits(index, layout);
    if (!may_vary || !bits.isNonNegative() || bits.getMaxValue().ugt(margin) || scale.ugt(margin))
      return false;
    const std::uint64_t reach = bits.getMaxValue().getZExtValue() * scale.getZExtValue();
    sum.spread += static_cast<std::int64_t>(reach);
    sum.spread_bits |= scale.getZExtValue() << std::min(bits.countMinTrailingZeros(), 16U);
  }
  if (sum.spread > margin / 2) return false;
  total = sum;
  return true;
}

// A check must know the very bytes that it covers. A look-up need not, since a snapshot has margins.
std::pair<Value*, bounded_distance> base_of(const access& which) {
  Value* base = which.address();
  bounded_distance distance;
  while (auto* step = dyn_cast<llvm::GEPOperator>(base)) {
    if (!add_step(*step, which.at->getModule()->getDataLayout(), which.way == access::route::looked_up,
                  distance))
      break;
    base = step->getPointerOperand();
  }
  return {base, distance};
}

llvm::Align alignment_at(llvm::Align start, bounded_distance distance) {
  return llvm::commonAlignment(start, static_cast<std::uint64_t>(distance.least) | distance.spread_bits);
}

bool may_follow(const access& leader, const access& next, bounded_distance distance,
                const llvm::DominatorTree& dominators) {
  if (next.way != leader.way || next.may_be_own != leader.may_be_own ||
      next.is_expected != leader.is_expected || distance.least < -margin ||
      distance.least + distance.spread + static_cast<std::int64_t>(next.bytes) > margin)
    return false;
  const bool is_aligned = next.alignment <= alignment_at(leader.alignment, distance);
  const auto is_real_call = [](const Instruction& between) {
    const auto* call = dyn_cast<CallBase>(&between);
    return call != nullptr && !call->getCalledFunction()->isDeclaration();
  };
  // A leader may be held to what its follower needs only if the second access is sure to come after the
  // first.
  const bool is_sure_to_follow = next.at->getParent() == leader.at->getParent() &&
                                 std::none_of(leader.at->getIterator(), next.at->getIterator(), is_real_call);
  if (next.way == access::route::looked_up) {
    return is_aligned ? dominators.dominates(leader.at, next.at)
                      : is_sure_to_follow && next.alignment == alignment_at(next.alignment, distance);
  }
  return is_sure_to_follow && (is_aligned || !next.checks_alignment) &&
         (next.before_loop == nullptr) == (leader.before_loop == nullptr);
}

bool can_share(const access& which) {
  return isa<llvm::LoadInst>(which.at) && which.bytes <= margin &&
         (which.way == access::route::looked_up ||
          (which.way == access::route::checked && !which.may_be_own && which.hosts.size() == 1));
}

}  // namespace

std::vector<access_group> group_accesses(llvm::MutableArrayRef<access> accesses) {
  std::vector<access_group> groups;
  std::optional<llvm::DominatorTree> dominators;
  llvm::DenseMap<Value*, std::vector<std::pair<std::size_t, bounded_distance>>> leaders;  // by their bases
  for (access& next : accesses) {
    if (next.way == access::route::direct) continue;
    if (can_share(next)) {
      if (!dominators) dominators.emplace(*next.at->getFunction());
      const std::pair<Value*, bounded_distance> place = base_of(next);
      auto& earlier = leaders[place.first];
      const auto leader = llvm::find_if(llvm::reverse(earlier), [&](const auto& entry) {
        return may_follow(*groups[entry.first].leader, next, place.second - entry.second, *dominators);
      });
      if (leader != earlier.rend()) {
        access_group& group = groups[leader->first];
        const bounded_distance distance = place.second - leader->second;
        group.followers.push_back(
            {&next, distance.spread == 0 ? std::optional(distance.least) : std::nullopt});
        if (next.way == access::route::looked_up)
          group.leader->alignment = std::max(group.leader->alignment, next.alignment);
        group.begin = std::min(group.begin, distance.least);
        group.end = std::max(group.end, distance.least + static_cast<std::int64_t>(next.bytes));
        continue;
      }
      earlier.emplace_back(groups.size(), place.second);
    }
    groups.push_back({.leader = &next, .end = static_cast<std::int64_t>(next.bytes)});
  }
  return groups;
}

}  // namespace ufunc::tool
