// A short list of integers: an array's extents, and also a list of strides or axes.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/limits.hpp>
#include <ufunc/error.hpp>

#include <array>
#include <concepts>
#include <limits>
#include <string>
#include <type_traits>

namespace ufunc::inline UFUNC_DETAIL_ABI {

namespace detail {

template <class Range>
concept integer_range = requires(const Range& range) {
  std::end(range);
  requires std::integral<std::remove_cvref_t<decltype(*std::begin(range))>>;
};

template <std::integral Integer>
constexpr std::int64_t to_int64(Integer value) {
  if constexpr (std::is_unsigned_v<Integer> && sizeof(Integer) >= sizeof(std::int64_t)) {
    if (value > static_cast<Integer>(std::numeric_limits<std::int64_t>::max())) {
      throw shape_error("ufunc: the extent or index " + std::to_string(value) +
                        " does not fit in 63 bits; was a negative number made unsigned?");
    }
  }
  return static_cast<std::int64_t>(value);
}

}  // namespace detail

class shape {
 public:
  using value_type = std::int64_t;
  using const_iterator = const std::int64_t*;
  using iterator = const_iterator;

  constexpr shape() = default;
  template <std::integral... Integers>
  constexpr shape(Integers... extents) {  // NOLINT(google-explicit-constructor)
    (push_back(detail::to_int64(extents)), ...);
  }
  template <detail::integer_range Range>
  constexpr shape(const Range& extents) {  // NOLINT(google-explicit-constructor)
    for (const auto extent : extents) push_back(detail::to_int64(extent));
  }

  constexpr std::size_t size() const { return rank_; }
  constexpr bool empty() const { return rank_ == 0; }
  constexpr const std::int64_t* data() const { return extents_.data(); }
  constexpr const std::int64_t* begin() const { return extents_.data(); }
  constexpr const std::int64_t* end() const { return extents_.data() + rank_; }
  constexpr std::int64_t operator[](std::size_t axis) const { return extents_[axis]; }
  constexpr std::int64_t& operator[](std::size_t axis) { return extents_[axis]; }

  constexpr void push_back(std::int64_t extent) {
    if (rank_ == extents_.size())
      throw shape_error("ufunc: an array has at most 16 axes; merge some of them");
    extents_[rank_++] = extent;
  }

  friend constexpr bool operator==(const shape& a, const shape& b) {
    if (a.rank_ != b.rank_) return false;
    for (std::size_t axis = 0; axis < a.rank_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  std::size_t rank_ = 0;
  std::array<std::int64_t, detail::max_axes> extents_{};
};

// As NumPy writes it, but for the comma after a single extent: "()", "(5)", "(3, 4)".
inline std::string to_string(const shape& extents) {
  std::string text = "(";
  for (const std::int64_t extent : extents) {
    if (text.size() > 1) text += ", ";
    text += std::to_string(extent);
  }
  return text + ")";
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
