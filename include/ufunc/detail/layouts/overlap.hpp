// Whether strided arrays share bytes. It is exact, so that interleaved views are neither refused nor copied.
#pragma once

#include <ufunc/detail/layouts/layout.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Asks whether some sum of stride * count, each count from 0 to its limit, lies in a range of bytes.
// That is a bounded knapsack, hard in general, but real strides mostly nest or divide one another.
class offset_search {
 public:
  // The search gives up, and answers yes, after `steps` tries.
  explicit offset_search(std::int64_t steps) : steps_left_(steps) {}

  void add(std::int64_t stride, std::int64_t limit) {
    if (stride == 0 || limit == 0) return;
    if (stride < 0) base_ += stride * limit;
    std::size_t position = count_++;
    for (; position > 0 && terms_[position - 1].stride > magnitude(stride); --position) {
      terms_[position] = terms_[position - 1];
    }
    terms_[position] = {.stride = magnitude(stride), .limit = limit};
  }

  bool reaches(std::int64_t low, std::int64_t high) {
    merge_terms();
    return search(count_, low - base_, high - base_);
  }

 private:
  struct term {
    std::int64_t stride = 0;
    std::int64_t limit = 0;
    std::int64_t reach = 0;    // the largest sum of this term and the smaller ones
    std::int64_t divisor = 0;  // of every such sum
  };

  static std::int64_t common_divisor(std::int64_t a, std::int64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
  }

  // A term whose gaps the one before it fills only extends that one.
  void merge_terms() {
    std::size_t kept = 0;
    for (std::size_t next = 0; next < count_; ++next) {
      const term larger = terms_[next];
      term* smaller = kept > 0 ? &terms_[kept - 1] : nullptr;
      if (smaller != nullptr && larger.stride % smaller->stride == 0 &&
          larger.stride / smaller->stride <= smaller->limit + 1) {
        smaller->limit += larger.stride / smaller->stride * larger.limit;
      } else {
        terms_[kept++] = larger;
      }
    }
    count_ = kept;
    term below;
    for (std::size_t index = 0; index < count_; ++index) {
      term& current = terms_[index];
      current.reach = below.reach + current.stride * current.limit;
      current.divisor = common_divisor(current.stride, below.divisor);
      below = current;
    }
  }

  bool search(std::size_t count, std::int64_t low, std::int64_t high) {
    if (count == 0) return low <= 0 && high >= 0;
    const term& largest = terms_[count - 1];
    if (high < 0 || low > largest.reach) return false;
    if (high - high % largest.divisor < low) return false;
    const std::int64_t rest = largest.reach - largest.stride * largest.limit;
    const std::int64_t first = low > rest ? divide_up(low - rest, largest.stride) : 0;
    for (std::int64_t times = first; times <= largest.limit && times * largest.stride <= high; ++times) {
      const std::int64_t used = times * largest.stride;
      if (--steps_left_ < 0 || search(count - 1, low - used, high - used)) return true;
    }
    return false;
  }

  std::array<term, std::size_t{2} * max_axes> terms_;
  std::size_t count_ = 0;
  std::int64_t base_ = 0;
  std::int64_t steps_left_;
};

// For a yes that costs only a copy, and for one that refuses the call.
inline constexpr std::int64_t quick_search = 4096;
inline constexpr std::int64_t full_search = std::numeric_limits<std::int64_t>::max();

// From the lowest byte of an array that is not empty to one past its highest, relative to `data`.
struct byte_range {
  std::int64_t low = 0;
  std::int64_t high = 0;
};

inline byte_range bytes_spanned(const layout& array, std::int64_t item_bytes, std::size_t first_axis = 0) {
  byte_range range{0, item_bytes};
  for (std::size_t axis = first_axis; axis < array.rank(); ++axis) {
    const std::int64_t reach = array.stride_bytes[axis] * (array.extents[axis] - 1);
    (reach < 0 ? range.low : range.high) += reach;
  }
  return range;
}

inline std::int64_t bytes_between(const std::byte* from, const std::byte* to) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(to) -
                                   reinterpret_cast<std::uintptr_t>(from));
}

inline bool share_bytes(const layout& a, std::int64_t a_item_bytes, const layout& b,
                        std::int64_t b_item_bytes, std::int64_t steps) {
  const std::int64_t distance = bytes_between(a.data, b.data);
  const byte_range a_range = bytes_spanned(a, a_item_bytes);
  const byte_range b_range = bytes_spanned(b, b_item_bytes);
  if (a_range.high <= distance + b_range.low || distance + b_range.high <= a_range.low) return false;
  if (element_count(a.extents) == 0 || element_count(b.extents) == 0) return false;
  offset_search offsets(steps);
  for (std::size_t axis = 0; axis < a.rank(); ++axis) offsets.add(a.stride_bytes[axis], a.extents[axis] - 1);
  for (std::size_t axis = 0; axis < b.rank(); ++axis) offsets.add(-b.stride_bytes[axis], b.extents[axis] - 1);
  return offsets.reaches(distance - a_item_bytes + 1, distance + b_item_bytes - 1);
}

// Whether two of the array's own elements share bytes.
inline bool overlaps_itself(const layout& array, std::int64_t item_bytes, std::int64_t steps) {
  if (is_row_major(array, static_cast<std::size_t>(item_bytes)) || element_count(array.extents) == 0)
    return false;
  // Two elements first differ on some axis, by 1 or more there and by anything on the later ones.
  for (std::size_t first = 0; first < array.rank(); ++first) {
    if (array.extents[first] < 2) continue;
    offset_search offsets(steps);
    offsets.add(array.stride_bytes[first], array.extents[first] - 2);
    std::int64_t least = array.stride_bytes[first];
    for (std::size_t axis = first + 1; axis < array.rank(); ++axis) {
      offsets.add(array.stride_bytes[axis], 2 * (array.extents[axis] - 1));
      least -= array.stride_bytes[axis] * (array.extents[axis] - 1);
    }
    if (offsets.reaches(-least - item_bytes + 1, -least + item_bytes - 1)) return true;
  }
  return false;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
