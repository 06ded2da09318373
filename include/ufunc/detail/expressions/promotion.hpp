// The type in which an operation on numbers of several types is done, by the rules of NumPy 2.
#pragma once

#include <ufunc/detail/typed/signature.hpp>

#include <complex>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class T>
concept complex_number = is_a<T, std::complex>;
template <class T>
concept number = std::is_arithmetic_v<T> || is_half<T> || complex_number<T>;

enum class number_kind : std::uint8_t { boolean, integer, real, complex };

template <number T>
inline constexpr number_kind kind_of_number = std::is_same_v<T, bool> ? number_kind::boolean
                                              : std::is_integral_v<T> ? number_kind::integer
                                              : complex_number<T>     ? number_kind::complex
                                                                      : number_kind::real;

template <class T>
struct real_part : std::type_identity<T> {};
template <class T>
struct real_part<std::complex<T>> : std::type_identity<T> {};
template <class T>
using real_part_of = typename real_part<T>::type;

template <class A, class B>
using wider_of = std::conditional_t<(sizeof(B) > sizeof(A)), B, A>;

// What holds every value of both a signed type and an unsigned one that is as wide as this.
template <class Unsigned>
using signed_holding =
    std::conditional_t<sizeof(Unsigned) == 1, std::int16_t,
                       std::conditional_t<sizeof(Unsigned) == 2, std::int32_t,
                                          std::conditional_t<sizeof(Unsigned) == 4, std::int64_t, double>>>;

// The floating type that the math functions give for T. Where NumPy has float16 for integers, this has float.
template <class T>
using floating_for =
    std::conditional_t<std::is_integral_v<T>, std::conditional_t<sizeof(T) <= 2, float, double>, T>;

template <class A, class B>
auto promote();

// For the elements of two arrays.
template <class A, class B>
using promoted = typename decltype(detail::promote<A, B>())::type;

template <class A, class B>
auto promote() {
  if constexpr (kind_of_number<A> < kind_of_number<B>) {
    return std::type_identity<promoted<B, A>>{};
  } else if constexpr (std::is_same_v<A, B> || std::is_same_v<B, bool>) {
    return std::type_identity<A>{};
  } else if constexpr (complex_number<A>) {
    return std::type_identity<std::complex<promoted<real_part_of<A>, real_part_of<B>>>>{};
  } else if constexpr (is_floating<A>) {
    return std::type_identity<wider_of<A, std::conditional_t<sizeof(B) == 1, A, floating_for<B>>>>{};
  } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
    return std::type_identity<wider_of<A, B>>{};
  } else {
    using with_sign = std::conditional_t<std::is_signed_v<A>, A, B>;
    using without = std::conditional_t<std::is_signed_v<A>, B, A>;
    return std::type_identity<
        std::conditional_t<(sizeof(with_sign) > sizeof(without)), with_sign, signed_holding<without>>>{};
  }
}

// A scalar takes the array's type, as a Python number does, unless it is of a higher kind. But a 64-bit
// integer widens other integers, as it does both in C++ and as a NumPy scalar: it is how one avoids overflow.
template <class Item, class Scalar>
auto promote_with_scalar() {
  if constexpr (std::is_same_v<Item, bool> && std::is_same_v<Scalar, int>) {
    return std::type_identity<std::int64_t>{};
  } else if constexpr (is_floating<Item> && complex_number<Scalar>) {
    return std::type_identity<std::complex<wider_of<Item, float>>>{};
  } else if constexpr (kind_of_number<Item> < kind_of_number<Scalar>) {
    return std::type_identity<promoted<Item, Scalar>>{};
  } else if constexpr (std::is_integral_v<Item> && sizeof(Item) < 8 && sizeof(Scalar) == 8) {
    return std::type_identity<std::conditional_t<std::is_signed_v<Item> || std::is_signed_v<Scalar>,
                                                 std::int64_t, std::uint64_t>>{};
  } else {
    return std::type_identity<Item>{};
  }
}

// One type or two: that of an operation's arrays, and that of its scalars. Each is void if there are none.
// `|` joins them.
template <class Item = void, class Scalar = void>
struct operand_types {
  template <class A, class B>
  static auto join() {
    if constexpr (std::is_void_v<A> || std::is_void_v<B>) {
      return std::type_identity<std::conditional_t<std::is_void_v<A>, B, A>>{};
    } else {
      return promote<A, B>();
    }
  }

  template <class OtherItem, class OtherScalar>
  operand_types<typename decltype(join<Item, OtherItem>())::type,
                typename decltype(join<Scalar, OtherScalar>())::type>
  operator|(operand_types<OtherItem, OtherScalar>) const;

  static auto common() {
    if constexpr (std::is_void_v<Item> || std::is_void_v<Scalar>) {
      return join<Item, Scalar>();
    } else {
      return promote_with_scalar<Item, Scalar>();
    }
  }
};

template <class To, class From>
constexpr To number_as(const From& value) {
  if constexpr (complex_number<To> && !complex_number<From>) {
    return To(static_cast<real_part_of<To>>(value));
  } else {
    return static_cast<To>(value);
  }
}

// Each rule gives the type in which an operand with elements of type `Own` enters an operation whose common
// type is `Common`. The operands that `unpromoted` has a bit for have no say, and enter as `left_out<Own>`.
namespace rule {

struct common {
  static constexpr unsigned unpromoted = 0;
  template <class Common, class Own>
  using type = Common;
  template <class Own>
  using left_out = Own;
};

struct unchanged : common {
  static constexpr unsigned unpromoted = ~0U;
};

// A real factor of a complex number stays real, which saves most of the work.
struct arithmetic : common {
  template <class Common, class Own>
  using type = std::conditional_t<complex_number<Own>, Common, real_part_of<Common>>;
};

struct quotient : common {
  template <class Common, class Own>
  using type = std::conditional_t<std::is_integral_v<Common>, double, arithmetic::type<Common, Own>>;
};

struct counted : common {
  template <class Common, class Own>
  using type = std::conditional_t<std::is_same_v<Common, bool>, std::int8_t, Common>;
};

struct floating : common {
  template <class Common, class Own>
  using type = floating_for<Common>;
};

template <class Rule, unsigned Unpromoted>
struct but_for : Rule {
  static constexpr unsigned unpromoted = Unpromoted;
};

// For the special functions whose first operands are degrees and orders.
template <unsigned Count>
struct with_degrees : but_for<floating, (1U << Count) - 1> {
  template <class Own>
  using left_out = std::conditional_t<std::is_integral_v<Own>, unsigned, Own>;
};

}  // namespace rule
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
