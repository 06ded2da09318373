// What the operators do to one element. The operands have been promoted. On numbers every operation is
// defined for all values, with NumPy's result; other types have their own operators.
#pragma once

#include <ufunc/detail/expressions/promotion.hpp>
#include <ufunc/detail/typed/ready_made.hpp>

#include <cmath>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::operation {

// Unsigned, and at least as wide as int, so that arithmetic in it wraps.
template <class T>
using bits_of = std::make_unsigned_t<decltype(+T{})>;

template <class A, class B>
concept integers = std::is_integral_v<A> && std::is_integral_v<B>;

// <cmath> has no functions of _Float16.
template <class T>
constexpr auto widened(const T& value) {
  return static_cast<std::conditional_t<is_half<T>, float, T>>(value);
}

template <class T>
constexpr bool is_true(const T& value) {
  if constexpr (number<T>) {
    return value != T{};
  } else {
    return static_cast<bool>(value);
  }
}

// The sum of two bools is their "or" and the product their "and", which the conversion back to bool gives.
#define UFUNC_DETAIL_WRAPPING(name, symbol)                                                   \
  struct name : rule::common {                                                                \
    template <class A, class B>                                                               \
    constexpr auto operator()(const A& a, const B& b) const {                                 \
      if constexpr (integers<A, B>) {                                                         \
        const bits_of<A> bits = static_cast<bits_of<A>>(a) symbol static_cast<bits_of<A>>(b); \
        return static_cast<A>(bits);                                                          \
      } else {                                                                                \
        return a symbol b;                                                                    \
      }                                                                                       \
    }                                                                                         \
  };
UFUNC_DETAIL_WRAPPING(plus, +)
UFUNC_DETAIL_WRAPPING(difference, -)
UFUNC_DETAIL_WRAPPING(product, *)
#undef UFUNC_DETAIL_WRAPPING

struct times : rule::arithmetic {
  template <class A, class B>
  constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (complex_number<A> && is_floating<B>) {
      // The terms with 0 give a zero NumPy's sign, which chooses the side of a branch cut.
      return A(a.real() * b - a.imag() * 0, a.real() * 0 + a.imag() * b);
    } else if constexpr (is_floating<A> && complex_number<B>) {
      return (*this)(b, a);
    } else {
      return product{}(a, b);
    }
  }
};

struct minus : rule::common {
  template <class A, class B>
  constexpr auto operator()(const A& a, const B& b) const {
    static_assert(!std::is_same_v<A, bool> || !std::is_same_v<B, bool>,
                  "ufunc: masks cannot be subtracted; use ^, or convert one with ufunc::cast<int>.lazy");
    return difference{}(a, b);
  }
};

struct negate : rule::unchanged {
  template <class T>
  constexpr auto operator()(const T& value) const {
    static_assert(!std::is_same_v<T, bool>, "ufunc: a mask has no negative; invert it with !");
    if constexpr (std::is_integral_v<T>) {
      return difference{}(T{}, value);
    } else {
      return -value;
    }
  }
};

struct keep : rule::unchanged {
  template <class T>
  constexpr T operator()(const T& value) const {
    return value;
  }
};

template <class To>
struct convert_to : rule::unchanged {
  template <class T>
  constexpr To operator()(const T& value) const {
    return number_as<To>(value);
  }
};

struct divide : rule::quotient {
  template <class A, class B>
  constexpr auto operator()(const A& a, const B& b) const {
    return a / b;
  }
};

// The two divisors for which the hardware's division can trap.
template <class T>
constexpr bool is_zero_or_minus_one(T divisor) {
  return divisor == 0 || (is_negative(divisor) && divisor == static_cast<T>(-1));
}

// It has the sign of `a`, as C's has.
template <class T>
constexpr T truncated_remainder(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(a % (is_zero_or_minus_one(b) ? T{1} : b));
  } else {
    static_assert(is_floating<T>, "ufunc: complex numbers have no remainder and no floor");
    return static_cast<T>(std::fmod(widened(a), widened(b)));
  }
}

// Whether a quotient that was rounded towards zero lies above the true one.
template <class T>
constexpr bool was_rounded_up(T rest, T divisor) {
  return rest != 0 && is_negative(widened(rest)) != is_negative(widened(divisor));
}

// It has the sign of `b`.
struct modulo : rule::counted {
  template <class A, class B>
  constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (number<A> && number<B>) {
      const A rest = truncated_remainder(a, b);
      if constexpr (is_floating<A>) {
        if (rest == 0) return static_cast<A>(std::copysign(widened(rest), widened(b)));
      }
      return was_rounded_up(rest, b) ? static_cast<A>(rest + b) : rest;
    } else {
      return a % b;
    }
  }
};

struct floor_divide : rule::counted {
  template <number T>
  constexpr T operator()(const T& a, const T& b) const {
    const T rest = truncated_remainder(a, b);
    if constexpr (std::is_integral_v<T>) {
      const auto quotient = static_cast<T>(a / (is_zero_or_minus_one(b) ? T{1} : b));
      return is_zero_or_minus_one(b) ? times{}(a, b) : static_cast<T>(quotient - was_rounded_up(rest, b));
    } else {
      using real = decltype(widened(a));
      const real plain = widened(a) / widened(b);
      if (b == 0) return static_cast<T>(plain);
      // This is within a rounding error of a whole number, which is the one that goes with `a % b`.
      const real near = (widened(a) - widened(rest)) / widened(b) - real(was_rounded_up(rest, b));
      const real below = std::floor(near);
      return static_cast<T>(near == 0 ? std::copysign(near, plain) : below + real(near - below > real(0.5)));
    }
  }
};

#define UFUNC_DETAIL_BITWISE(name, symbol)                                                    \
  struct name : rule::common {                                                                \
    template <class A, class B>                                                               \
    constexpr auto operator()(const A& a, const B& b) const {                                 \
      if constexpr (number<A> && number<B>) {                                                 \
        static_assert(integers<A, B>,                                                         \
                      "ufunc: " #symbol " needs masks, or integers that have a common type"); \
        return static_cast<A>(a symbol b);                                                    \
      } else {                                                                                \
        return a symbol b;                                                                    \
      }                                                                                       \
    }                                                                                         \
  };
UFUNC_DETAIL_BITWISE(bit_and, &)
UFUNC_DETAIL_BITWISE(bit_or, |)
UFUNC_DETAIL_BITWISE(bit_xor, ^)
#undef UFUNC_DETAIL_BITWISE

struct invert : rule::unchanged {
  template <class T>
  constexpr auto operator()(const T& value) const {
    if constexpr (std::is_same_v<T, bool>) {
      return !value;
    } else if constexpr (number<T>) {
      static_assert(std::is_integral_v<T>, "ufunc: ~ needs a mask or integers");
      return static_cast<T>(~value);
    } else {
      return ~value;
    }
  }
};

// A count that is negative, or not less than the width, shifts every bit out.
template <bool IsLeft>
struct shift : rule::counted {
  template <class A, class B>
  constexpr auto operator()(const A& value, const B& count) const {
    if constexpr (number<A> && number<B>) {
      static_assert(integers<A, B>, "ufunc: << and >> need integers that have a common type");
      constexpr unsigned width = 8 * sizeof(A);
      const bool fits = static_cast<bits_of<A>>(count) < width;
      const unsigned places = fits ? static_cast<unsigned>(count) : width - 1;
      const auto moved =
          IsLeft ? static_cast<A>(static_cast<bits_of<A>>(value) << places) : static_cast<A>(value >> places);
      return fits || (!IsLeft && std::is_signed_v<A>) ? moved : A{};
    } else if constexpr (IsLeft) {
      return value << count;
    } else {
      return value >> count;
    }
  }
};

// Two integers keep their types, and are compared by value.
struct comparison : rule::common {};

// C++ would make the negative one of these huge.
template <class A, class B>
concept mixed_signs =
    integers<A, B> && std::is_unsigned_v<decltype(A{} + B{})> && (std::is_signed_v<A> || std::is_signed_v<B>);

#define UFUNC_DETAIL_COMPARISON(name, symbol, needs_order)                                    \
  struct name : comparison {                                                                  \
    template <class A, class B>                                                               \
    constexpr auto operator()(const A& a, const B& b) const {                                 \
      static_assert(!(needs_order) || !complex_number<A>,                                     \
                    "ufunc: complex numbers have no order; compare their abs, real or imag"); \
      if constexpr (integers<A, B>) {                                                         \
        using wide = decltype(a + b);                                                         \
        if (mixed_signs<A, B> && is_negative(a)) return -1 symbol 0;                          \
        if (mixed_signs<A, B> && is_negative(b)) return 0 symbol - 1;                         \
        return static_cast<wide>(a) symbol static_cast<wide>(b);                              \
      } else {                                                                                \
        return a symbol b;                                                                    \
      }                                                                                       \
    }                                                                                         \
  };
UFUNC_DETAIL_COMPARISON(equal, ==, false)
UFUNC_DETAIL_COMPARISON(not_equal, !=, false)
UFUNC_DETAIL_COMPARISON(less, <, true)
UFUNC_DETAIL_COMPARISON(less_equal, <=, true)
UFUNC_DETAIL_COMPARISON(greater, >, true)
UFUNC_DETAIL_COMPARISON(greater_equal, >=, true)
#undef UFUNC_DETAIL_COMPARISON

template <bool Wanted>
struct has_truth : rule::unchanged {
  template <class T>
  constexpr bool operator()(const T& value) const {
    return is_true(value) == Wanted;
  }
};

struct both : rule::unchanged {
  template <class A, class B>
  constexpr bool operator()(const A& a, const B& b) const {
    return bit_and{}(is_true(a), is_true(b));
  }
};

struct either : rule::unchanged {
  template <class A, class B>
  constexpr bool operator()(const A& a, const B& b) const {
    return bit_or{}(is_true(a), is_true(b));
  }
};

struct select : rule::but_for<rule::common, 1> {
  template <class Condition, class A, class B>
  constexpr auto operator()(const Condition& condition, A a, B b) const {
    return is_true(condition) ? a : b;
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::operation
