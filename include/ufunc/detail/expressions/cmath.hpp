// What the functions of <cmath> do to one element, where that is more than a call.
#pragma once

#include <ufunc/detail/expressions/arithmetic.hpp>

#include <climits>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail::operation {

// Undoes `widened` for a function's result.
template <class... Operands, class Result>
constexpr auto narrowed(const Result& result) {
  using half = std::tuple_element_t<0, std::tuple<Operands...>>;
  return static_cast<std::conditional_t<is_half<half> && is_floating<Result>, half, Result>>(result);
}

struct abs : rule::unchanged {
  template <class T>
  auto operator()(const T& value) const {
    if constexpr (std::is_integral_v<T>) {
      return is_negative(value) ? difference{}(T{}, value) : value;
    } else {
      using std::abs;
      return narrowed<T>(abs(widened(value)));
    }
  }
};

struct fmod : rule::counted {
  template <number T>
  T operator()(const T& a, const T& b) const {
    return truncated_remainder(a, b);
  }
};

template <bool Greatest>
struct extreme_number : rule::common {
  template <number T>
  T operator()(const T& a, const T& b) const {
    if constexpr (std::is_integral_v<T>) {
      return displaces<Greatest>(b, a) ? b : a;
    } else {
      return static_cast<T>(Greatest ? std::fmax(widened(a), widened(b)) : std::fmin(widened(a), widened(b)));
    }
  }
};

// A square is by far the most usual power, and costs a fraction of any other. Only an exponent that all
// elements share is worth the test.
template <bool HasOneExponent>
struct power : rule::counted {
  template <number T>
  T operator()(const T& base, const T& exponent) const {
    if constexpr (std::is_integral_v<T>) {
      if (is_negative(exponent))
        throw error("pow: an integer has no negative integer power; make the base or the exponent floating");
      T result = 1;
      T square = base;
      for (auto rest = static_cast<bits_of<T>>(exponent); rest != 0;
           rest /= 2, square = times{}(square, square)) {
        if (rest % 2 != 0) result = times{}(result, square);
      }
      return result;
    } else {
      if (complex_number<T> && exponent == T{}) return T(1);  // std::pow gives NaN for a base of 0
      if (HasOneExponent && exponent == T(2)) return base * base;
      return static_cast<T>(std::pow(widened(base), widened(exponent)));
    }
  }
};

struct ldexp : rule::but_for<rule::floating, 2> {
  template <number T, class Exponent>
  auto operator()(const T& value, const Exponent& exponent) const {
    static_assert(std::is_integral_v<Exponent>,
                  "ufunc: the exponent of ldexp, scalbn and scalbln is an integer");
    const int bounded = less{}(exponent, INT_MIN)      ? INT_MIN
                        : greater{}(exponent, INT_MAX) ? INT_MAX
                                                       : static_cast<int>(exponent);
    return static_cast<T>(std::ldexp(widened(value), bounded));
  }
};

struct nextafter : rule::floating {
  template <number T>
  T operator()(const T& from, const T& to) const {
    if constexpr (is_half<T>) {
      // A step in float would be rounded away.
      if (from == to) return to;
      if (std::isunordered(widened(from), widened(to))) return from + to;
      if (from == 0) return static_cast<T>(std::copysign(0x1p-24F, widened(to)));
      const int step = (from < to) == (from > 0) ? 1 : -1;
      return __builtin_bit_cast(T,
                                static_cast<std::uint16_t>(__builtin_bit_cast(std::uint16_t, from) + step));
    } else {
      return std::nextafter(from, to);
    }
  }
};

enum class complex_part : std::uint8_t { real, imag, conj, norm };

// A real number has these parts too, in its own type.
template <complex_part Part>
struct part_of : rule::unchanged {
  template <number T>
  auto operator()(const T& value) const {
    if constexpr (!complex_number<T>) {
      return Part == complex_part::imag ? T{} : Part == complex_part::norm ? times{}(value, value) : value;
    } else if constexpr (Part == complex_part::conj) {
      return std::conj(value);
    } else {
      return Part == complex_part::norm   ? std::norm(value)
             : Part == complex_part::real ? value.real()
                                          : value.imag();
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail::operation
