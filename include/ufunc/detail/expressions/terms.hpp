// Builds expressions. Each operation is a *term*: a lazy call of that operation on its operands. A *formula*
// is a lazy call that wraps the outermost term. An operation on formulas unwraps them and wraps its own term,
// so that what concerns a whole expression, its shape and its repeated arrays, is settled only once.
#pragma once

#include <ufunc/detail/expressions/arithmetic.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Converts each operand to its entry in `Types`, and applies the operation.
template <class Operation, class... Types>
struct term_function {
  template <class... Items>
  auto operator()(const Items&... items) const {
    return Operation{}(number_as<Types>(items)...);
  }
};

struct formula_function {
  template <class T>
  T operator()(const T& value) const {
    return value;
  }
};

template <class Term>
using formula = lazy_call<formula_function, Term>;

template <class T>
inline constexpr bool is_formula = false;
template <class Term>
inline constexpr bool is_formula<formula<Term>> = true;

// A term has no shape of its own, so a ufunc::index in it counts along the whole formula.
template <class Parameter, class Operation, class... Types, class... Kept, class List>
auto bind_lazy(const lazy_call<term_function<Operation, Types...>, Kept...>& term, List& list) {
  return std::apply(
      [&](const auto&... operands) { return bind_call<false>(term.function, list, operand_in(operands)...); },
      term.operands);
}

template <class Operand>
decltype(auto) unwrapped(Operand&& operand) {
  if constexpr (is_formula<std::remove_cvref_t<Operand>>) {
    return std::get<0>(std::forward<Operand>(operand).operands);
  } else {
    return std::forward<Operand>(operand);
  }
}

template <class Operand>
using term_item = item_of<const std::remove_reference_t<decltype(unwrapped(std::declval<Operand>()))>>;

// The library's own operands. An operator needs one of them, so that it never applies to other types.
template <class Operand, class Plain = std::remove_cvref_t<Operand>>
concept own_operand = own_array<Plain> || is_a<Plain, lazy_call> || std::is_same_v<Plain, counting> ||
                      std::is_same_v<Plain, index_operand>;

template <class Operand>
concept array_operand = varying<Operand> && !std::is_same_v<std::remove_cvref_t<Operand>, shape>;

// What may stand beside `Other` in an operation. A scalar is a number, or is of the type of its elements.
template <class Operand, class Other>
concept operand_beside = array_operand<Operand> || number<std::remove_cvref_t<Operand>> ||
                         std::is_same_v<std::remove_cvref_t<Operand>, term_item<Other>>;

// As NumPy does, this refuses an integer that would change its value.
template <class To, class Scalar>
To scalar_as(const Scalar& value) {
  const To converted = number_as<To>(value);
  if constexpr (std::is_integral_v<To> && std::is_integral_v<Scalar>) {
    if (operation::not_equal{}(converted, value)) {
      using printed = std::conditional_t<std::is_signed_v<Scalar>, std::int64_t, std::uint64_t>;
      fail<error>("ufunc: the scalar ", static_cast<printed>(value),
                  " does not fit the expression's type, which holds ",
                  std::is_signed_v<To> ? "signed" : "unsigned", " integers of ", 8 * sizeof(To),
                  " bits; give a value of that type, or widen the elements with ufunc::cast<T>.lazy");
    }
  }
  return converted;
}

// A scalar is converted once, and not for each element.
template <class Type, class Operand>
decltype(auto) as_term_operand(Operand&& operand) {
  if constexpr (varying<Operand>) {
    return unwrapped(std::forward<Operand>(operand));
  } else {
    return scalar_as<Type>(operand);
  }
}

template <class Operation, class Indices, class... Operands>
struct term_types;

template <class Operation, std::size_t... Index, class... Operands>
struct term_types<Operation, std::index_sequence<Index...>, Operands...> {
  template <std::size_t Which>
  static constexpr bool is_left_out = (Operation::unpromoted >> Which & 1) != 0;
  static constexpr bool compares_integers =
      std::is_base_of_v<operation::comparison, Operation> && (std::is_integral_v<term_item<Operands>> && ...);
  static constexpr bool promotes =
      ((is_left_out<Index> || number<term_item<Operands>>) && ...) && !compares_integers;

  template <std::size_t Which, class Operand, class Item = term_item<Operand>>
  using share = std::conditional_t<
      is_left_out<Which>, operand_types<>,
      std::conditional_t<varying<Operand>, operand_types<Item>, operand_types<void, Item>>>;

  template <std::size_t Which, class Operand>
  static auto type_for() {
    if constexpr (promotes && !is_left_out<Which>) {
      using joined = decltype((operand_types<>{} | ... | share<Index, Operands>{}));
      using common = typename decltype(joined::common())::type;
      return std::type_identity<typename Operation::template type<common, term_item<Operand>>>{};
    } else {
      return std::type_identity<typename Operation::template left_out<term_item<Operand>>>{};
    }
  }

  template <class... Types>
  static auto make_as(Operands&&... operands) {
    using term =
        lazy_call<term_function<Operation, Types...>,
                  kept_by_lazy<decltype(as_term_operand<Types>(std::declval<Operands>())), any_parameter>...>;
    return formula<term>{
        {},
        std::tuple<term>(
            term{{}, decltype(term::operands)(as_term_operand<Types>(std::forward<Operands>(operands))...)})};
  }

  static auto make(Operands&&... operands) {
    return make_as<typename decltype(type_for<Index, Operands>())::type...>(
        std::forward<Operands>(operands)...);
  }
};

template <class Operation, class... Operands>
auto make_formula(Operands&&... operands) {
  return term_types<Operation, std::index_sequence_for<Operands...>, Operands...>::make(
      std::forward<Operands>(operands)...);
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
