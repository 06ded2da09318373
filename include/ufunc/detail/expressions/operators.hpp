// The operators of expressions. They are in the namespace that all of the library's operands have a part in,
// so only argument-dependent lookup finds them: `using namespace ufunc` brings none of them into scope.
#pragma once

#include <ufunc/detail/expressions/repeats.hpp>
#include <ufunc/vectorize.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class A, class B>
concept operator_operands =
    (own_operand<A> && operand_beside<B, A>) || (own_operand<B> && operand_beside<A, B>);

// A mistake with numbers gets a message of ours. Other elements must have the operator themselves.
#define UFUNC_DETAIL_APPLIES(symbol)                                             \
  (operator_operands<A, B> && ((number<term_item<A>> && number<term_item<B>>) || \
                               requires(const term_item<A>& x, const term_item<B>& y) { x symbol y; }))

#define UFUNC_DETAIL_PREFIX(symbol, name)                                          \
  template <own_operand A>                                                         \
    requires number<term_item<A>> || requires(const term_item<A>& x) { symbol x; } \
  [[nodiscard]] auto operator symbol(A&& a) {                                      \
    return make_formula<operation::name>(std::forward<A>(a));                      \
  }

#define UFUNC_DETAIL_INFIX(symbol, name)                                          \
  template <class A, class B>                                                     \
    requires(UFUNC_DETAIL_APPLIES(symbol))                                        \
  [[nodiscard]] auto operator symbol(A&& a, B&& b) {                              \
    return make_formula<operation::name>(std::forward<A>(a), std::forward<B>(b)); \
  }

// A program may have comparisons of its own for two arrays. These take theirs as base classes, which makes
// them the worse match.
#define UFUNC_DETAIL_OF_BASES(symbol, name, left, right)                                        \
  template <class A, class MutableA, class ConstantA, class B, class MutableB, class ConstantB> \
    requires(UFUNC_DETAIL_APPLIES(symbol))                                                      \
  [[nodiscard]] auto operator symbol(viewable<A, MutableA, ConstantA> left a,                   \
                                     viewable<B, MutableB, ConstantB> right b) {                \
    return make_formula<operation::name>(static_cast<A left>(a), static_cast<B right>(b));      \
  }

#define UFUNC_DETAIL_COMPARISON(symbol, name)                                     \
  template <class A, class B>                                                     \
    requires(!own_array<A> || !own_array<B>) && (UFUNC_DETAIL_APPLIES(symbol))    \
  [[nodiscard]] auto operator symbol(A&& a, B&& b) {                              \
    return make_formula<operation::name>(std::forward<A>(a), std::forward<B>(b)); \
  }                                                                               \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&, const&)                             \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&, &&)                                 \
  UFUNC_DETAIL_OF_BASES(symbol, name, &&, const&)                                 \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&, const&&)                            \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&&, const&)                            \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&&, const&&)                           \
  UFUNC_DETAIL_OF_BASES(symbol, name, const&&, &&)                                \
  UFUNC_DETAIL_OF_BASES(symbol, name, &&, const&&)                                \
  UFUNC_DETAIL_OF_BASES(symbol, name, &&, &&)

// clang-format off
UFUNC_DETAIL_PREFIX(+, keep) UFUNC_DETAIL_PREFIX(-, negate) UFUNC_DETAIL_PREFIX(~, invert)
UFUNC_DETAIL_PREFIX(!, has_truth<false>)
UFUNC_DETAIL_INFIX(+, plus) UFUNC_DETAIL_INFIX(-, minus) UFUNC_DETAIL_INFIX(*, times)
UFUNC_DETAIL_INFIX(/, divide) UFUNC_DETAIL_INFIX(%, modulo)
UFUNC_DETAIL_INFIX(&, bit_and) UFUNC_DETAIL_INFIX(|, bit_or) UFUNC_DETAIL_INFIX(^, bit_xor)
UFUNC_DETAIL_INFIX(<<, shift<true>) UFUNC_DETAIL_INFIX(>>, shift<false>)
UFUNC_DETAIL_INFIX(&&, both) UFUNC_DETAIL_INFIX(||, either)
UFUNC_DETAIL_COMPARISON(==, equal) UFUNC_DETAIL_COMPARISON(!=, not_equal)
UFUNC_DETAIL_COMPARISON(<, less) UFUNC_DETAIL_COMPARISON(<=, less_equal)
UFUNC_DETAIL_COMPARISON(>, greater) UFUNC_DETAIL_COMPARISON(>=, greater_equal)
// clang-format on

inline namespace UFUNC_DETAIL_MODE {
// The result may be narrowed, but may not fall to a lower kind of number.
template <class Operation, class Target, class Value>
void update_in_place(Target& target, Value& value) {
  using item = std::remove_const_t<element_of<Target>>;
  const auto result = make_formula<Operation>(target, value);
  using computed = term_item<decltype(result)>;
  if constexpr (number<item> && number<computed> && !std::is_same_v<item, computed>) {
    constexpr bool keeps_kind = kind_of_number<computed> <= kind_of_number<item>;
    static_assert(
        keeps_kind,
        "ufunc: the result of this assignment is of a higher kind (integer, floating, complex) than "
        "its target; use ufunc::cast<T> with out, or floor_divide for a quotient of integers");
    if constexpr (keeps_kind) ufunc::copy(make_formula<operation::convert_to<item>>(result), out(target));
  } else {
    ufunc::copy(result, out(target));
  }
}

// A temporary target, such as a slice, is returned by value.
#define UFUNC_DETAIL_ASSIGNMENT(assignment, symbol, name) \
  template <in_memory A, class B>                         \
    requires(UFUNC_DETAIL_APPLIES(symbol))                \
  A operator assignment(A&& target, B&& value) {          \
    update_in_place<operation::name>(target, value);      \
    return std::forward<A>(target);                       \
  }

// clang-format off
UFUNC_DETAIL_ASSIGNMENT(+=, +, plus) UFUNC_DETAIL_ASSIGNMENT(-=, -, minus)
UFUNC_DETAIL_ASSIGNMENT(*=, *, times) UFUNC_DETAIL_ASSIGNMENT(/=, /, divide)
UFUNC_DETAIL_ASSIGNMENT(%=, %, modulo) UFUNC_DETAIL_ASSIGNMENT(&=, &, bit_and)
UFUNC_DETAIL_ASSIGNMENT(|=, |, bit_or) UFUNC_DETAIL_ASSIGNMENT(^=, ^, bit_xor)
UFUNC_DETAIL_ASSIGNMENT(<<=, <<, shift<true>) UFUNC_DETAIL_ASSIGNMENT(>>=, >>, shift<false>)
// clang-format on

}  // namespace UFUNC_DETAIL_MODE

#undef UFUNC_DETAIL_APPLIES
#undef UFUNC_DETAIL_PREFIX
#undef UFUNC_DETAIL_INFIX
#undef UFUNC_DETAIL_OF_BASES
#undef UFUNC_DETAIL_COMPARISON
#undef UFUNC_DETAIL_ASSIGNMENT

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
