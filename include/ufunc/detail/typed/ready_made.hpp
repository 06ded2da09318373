// The scalar functions behind the ready-made ufuncs, and what folds may assume of them.
#pragma once

#include <ufunc/detail/typed/map.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Integers wrap, as NumPy's do, where C++ would leave the result undefined.
template <class Result, bool = std::is_integral_v<Result>>
struct wrapping {
  using type = Result;
};
template <class Result>
struct wrapping<Result, true> : std::make_unsigned<Result> {};

struct add_function {
  static constexpr int identity = 0;
  template <class A, class B, class = decltype(std::declval<const A&>() + std::declval<const B&>())>
  constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
      using bits = typename wrapping<decltype(a + b)>::type;
      return static_cast<decltype(a + b)>(static_cast<bits>(a) + static_cast<bits>(b));
    } else if constexpr (std::is_same_v<A, B> && std::is_convertible_v<decltype(a + b), A>) {
      return static_cast<A>(a + b);  // a value, where a library's sum is an expression template
    } else {
      return a + b;
    }
  }
};

struct multiply_function {
  static constexpr int identity = 1;
  template <class A, class B, class = decltype(std::declval<const A&>() * std::declval<const B&>())>
  constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
      using bits = typename wrapping<decltype(a * b)>::type;
      return static_cast<decltype(a * b)>(static_cast<bits>(a) * static_cast<bits>(b));
    } else {
      return a * b;
    }
  }
};

template <class Function>
inline constexpr bool has_identity =
    std::is_same_v<Function, add_function> || std::is_same_v<Function, multiply_function>;

// A sum of halves would overflow, and lose its small terms, long before its result does.
template <class Function, class Element>
inline constexpr bool folds_in_float = has_identity<Function> && is_half<Element>;

// Whether `later` displaces `earlier` as the least, or the greatest. The first NaN beats everything.
template <bool Greatest, class T>
constexpr bool displaces(const T& later, const T& earlier) {
  if constexpr (is_floating<T>) {
    const bool is_no_better = Greatest ? later <= earlier : earlier <= later;
    return !is_no_better & (earlier == earlier);  // NOLINT(misc-redundant-expression)
  } else {
    return Greatest ? earlier < later : later < earlier;
  }
}

template <class T>
constexpr bool is_negative([[maybe_unused]] const T& value) {
  if constexpr (std::is_signed_v<T>) return value < 0;
  return false;
}

template <bool Greatest>
struct extreme_function {
  template <class A, class B, class Common = std::common_type_t<A, B>,
            class = decltype(std::declval<const Common&>() < std::declval<const Common&>())>
  constexpr auto operator()(const A& a, const B& b) const {
    const auto earlier = static_cast<Common>(a);
    const auto later = static_cast<Common>(b);
    const Common chosen = displaces<Greatest>(later, earlier) ? later : earlier;
    if constexpr (std::is_unsigned_v<Common> && (std::is_signed_v<A> || std::is_signed_v<B>)) {
      // The common type makes a negative operand huge. The greater of the two is never negative, and the
      // lesser is never above the signed one, so it fits a signed type. That has 64 bits, as NumPy's does, so
      // that later arithmetic keeps the range that it had as unsigned.
      using result =
          std::conditional_t<Greatest, Common, std::common_type_t<std::make_signed_t<Common>, std::int64_t>>;
      if (is_negative(a)) return Greatest ? static_cast<result>(b) : static_cast<result>(a);
      if (is_negative(b)) return Greatest ? static_cast<result>(a) : static_cast<result>(b);
      return static_cast<result>(chosen);
    } else {
      return chosen;
    }
  }
};

template <class Function>
inline constexpr bool is_extreme =
    std::is_same_v<Function, extreme_function<false>> || std::is_same_v<Function, extreme_function<true>>;

template <class T>
struct located {
  T value;
  std::int64_t position;
};

struct locate_function {
  template <class T>
  constexpr located<T> operator()(const T& value, std::int64_t position) const {
    return {value, position};
  }
};

template <bool Greatest>
struct located_extreme_function {
  template <class T>
  constexpr located<T> operator()(const located<T>& a, const located<T>& b) const {
    const bool takes_later = displaces<Greatest>(b.value, a.value);
    return {takes_later ? b.value : a.value, takes_later ? b.position : a.position};
  }
};

struct position_function {
  template <class T>
  constexpr std::int64_t operator()(const located<T>& found) const {
    return found.position;
  }
};

struct copy_function {
  template <class T>
  constexpr T operator()(const T& value) const {
    return value;
  }
};

template <class To>
struct cast_function {
  template <class T, class = decltype(static_cast<To>(std::declval<const T&>()))>
  constexpr To operator()(const T& value) const {
    return static_cast<To>(value);
  }
};

// As a parameter would take it.
template <class To>
struct convert_function {
  template <class T>
  To operator()(const T& value) const {
    return convert<To>(value);
  }
};

template <class To>
inline constexpr bool keeps_tuples<convert_function<To>> = true;
template <>
inline constexpr bool keeps_tuples<copy_function> = true;
template <class To>
inline constexpr bool keeps_tuples<cast_function<To>> = true;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
