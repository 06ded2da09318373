// Where a pointer may lead: some regions, and some offsets in each.
#pragma once

#include <llvm/ADT/SmallVector.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace ufunc::tool {

// `first`, `first + stride`, and so on up to `last`. If they are not bounded, any multiple of the stride may
// be added to `first`, a negative one too.
struct offsets {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t stride = 0;
  bool is_bounded = true;
  std::int64_t longest_step = 0;  // of the indices that have no bounds

  bool operator==(const offsets&) const = default;
  bool is_exact() const { return stride == 0; }

  bool includes(std::int64_t offset) const {
    if (is_bounded && (offset < first || offset > last)) return false;
    return is_exact() || (offset - first) % stride == 0;
  }

  offsets plus(std::int64_t bytes) const {
    constexpr std::int64_t most = std::int64_t{1} << 56;
    if (bytes < -most || bytes > most || first < -most || last > most) return {0, 0, 1, false};
    return {first + bytes, last + bytes, stride, is_bounded, longest_step};
  }

  offsets plus(const offsets& more) const {
    const offsets start = plus(more.first);
    if (!is_bounded || !more.is_bounded) {
      offsets sum = start.plus_any_multiple_of(more.stride);
      if (!more.is_bounded) sum.longest_step = std::max(longest_step, more.stride);
      return sum;
    }
    return {start.first, start.last + (more.last - more.first), std::gcd(start.stride, more.stride),
            start.is_bounded};
  }

  // For the values of an index, which are small.
  offsets times(std::int64_t factor) const {
    constexpr std::int64_t most = std::int64_t{1} << 31;
    if (factor < -most || factor > most) return {0, 0, 1, false};
    if (factor == 0) return {};
    return {std::min(first * factor, last * factor), std::max(first * factor, last * factor),
            stride * std::abs(factor), is_bounded};
  }

  offsets plus_any_multiple_of(std::int64_t bytes) const {
    return {first, first, std::gcd(stride, bytes), false, longest_step};
  }

  offsets joined(const offsets& other) const {
    const std::int64_t common = std::gcd(std::gcd(stride, other.stride), first - other.first);
    if (is_bounded && other.is_bounded)
      return {std::min(first, other.first), std::max(last, other.last), common, true};
    // The first offset stays while the stride does, so that a pointer which moves back in a loop settles.
    const std::int64_t start = !is_bounded && common == stride ? first : std::min(first, other.first);
    return {start, start, common, false, std::max(longest_step, other.longest_step)};
  }
};

struct target {
  int region = 0;
  offsets at = {};
};

struct target_set {
  llvm::SmallVector<target, 1> targets;  // by region, so that the order is the same in every run
  // Whether it is proved that there are no others. A pointer that has been through an integer or through a
  // local's bytes is followed as well as may be, but not proved.
  bool is_sure = true;

  auto begin() const { return targets.begin(); }
  auto end() const { return targets.end(); }
  bool empty() const { return targets.empty(); }

  // Returns whether anything changed. With `widens`, offsets that change lose their bounds.
  bool add(const target& more, bool widens = false) {
    auto* found = std::ranges::lower_bound(targets, more.region, {}, &target::region);
    if (found == targets.end() || found->region != more.region) {
      targets.insert(found, more);
      return true;
    }
    const offsets both = found->at.joined(more.at);
    if (both == found->at) return false;
    found->at = widens ? both.plus_any_multiple_of(0) : both;
    return true;
  }

  bool add(const target_set& more, bool widens = false) {
    bool has_changed = is_sure && !more.is_sure;
    is_sure &= more.is_sure;
    for (const target& next : more) has_changed |= add(next, widens);
    return has_changed;
  }

  template <class Move>
  target_set moved(const Move& move) const {
    target_set result = *this;
    for (target& next : result.targets) next.at = move(next.at);
    return result;
  }

  target_set unsure() const { return {targets, false}; }
};

}  // namespace ufunc::tool
