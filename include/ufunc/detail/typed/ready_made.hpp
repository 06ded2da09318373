// The scalar functions behind the ready-made ufuncs, and what folds may assume of them.
#pragma once

#include <ufunc/detail/typed/map.hpp>

namespace ufunc::detail {

// Integers wrap, as NumPy's do, where C++ would leave the result undefined.
template <class Result, bool = std::is_integral_v<Result>>
struct wrapping {
  using type = Result;
};
template <class Result>
struct wrapping<Result, true> : std::make_unsigned<Result> {};

struct add_function {
  static constexpr int identity = 0;
  template <class A, class B>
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
  template <class A, class B>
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

// Whether `later` displaces `earlier` as the least, or the greatest. The first NaN beats everything.
template <bool Greatest, class T>
constexpr bool displaces(const T& later, const T& earlier) {
  const bool is_better = Greatest ? earlier < later : later < earlier;
  if constexpr (is_floating<T>) {
    return is_better | ((later != later) & (earlier == earlier));  // NOLINT(misc-redundant-expression)
  } else {
    return is_better;
  }
}

template <bool Greatest>
struct extreme_function {
  template <class A, class B, class Common = std::common_type_t<A, B>>
  constexpr Common operator()(const A& a, const B& b) const {
    const auto earlier = static_cast<Common>(a);
    const auto later = static_cast<Common>(b);
    return displaces<Greatest>(later, earlier) ? later : earlier;
  }
};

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
  template <class T>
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

}  // namespace ufunc::detail
