// Finds the mistakes in a function's operands before `bind` would meet them, deep in other templates.
//
// A check is a function that is never called. Its return type is void, or a pointer to the first mistake.
// Each follows the cases of the code that it guards, and must accept all that this code can compile.
#pragma once

#include <ufunc/detail/mistakes/messages.hpp>
#include <ufunc/detail/typed/ready_made.hpp>
#include <ufunc/detail/typed/tags.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class Mistake>
inline constexpr Mistake* found = nullptr;

// The mistake that a check has found, or void.
template <class Checked>
using mistake_in = std::remove_pointer_t<Checked>;

template <class... Checked>
struct first_found {
  using type = void;
};
template <class... Rest>
struct first_found<void, Rest...> : first_found<Rest...> {};
template <class Mistake, class... Rest>
struct first_found<Mistake*, Rest...> {
  using type = Mistake*;
};
template <class... Checked>
using first_of = typename first_found<Checked...>::type;

template <class... Types>
struct type_list {};

template <class Function, class... Arguments>
concept callable_with = requires(Function& function) { function(std::declval<Arguments>()...); };

template <class T>
concept iterable = requires(T& range) { std::begin(range); };

template <class T>
concept pointer_like = std::is_pointer_v<T> || requires { typename T::iterator_category; } ||
                       requires(T& owner) { static_cast<typename T::element_type*>(owner.get()); };

// The next two explain a value that cannot serve as a scalar, if it looks like something else.
template <class Given>
auto check_meant_as_option() {
  if constexpr (std::is_same_v<Given, place>) {
    return found<mistake::bare_place<Given>>;
  } else if constexpr (tag<Given>) {
    return found<mistake::tag_in_call<Given>>;
  }
}

template <class Where, class Given, class Wanted = any_parameter>
auto check_meant_as_array() {
  if constexpr (pointer_like<Given> && !pointer_like<Wanted>) {
    return found<mistake::pointer<Where, Given>>;
  } else if constexpr (iterable<Given> && !varying<Given> && !std::is_same_v<Given, Wanted>) {
    return found<mistake::scattered_range<Where, Given>>;
  }
}

template <class Where, class Given, class Wanted>
auto check_conversion() {
  if constexpr (std::is_same_v<Given, Wanted>) {
    return;
  } else if constexpr (std::is_void_v<Given>) {
    return found<mistake::returns_nothing<Where>>;
  } else if constexpr (!std::is_convertible_v<const Given&, Wanted>) {
    return found<mistake::no_conversion<Where, Given, Wanted>>;
  } else if constexpr (is_floating<Given> && std::is_integral_v<Wanted>) {
    return found<mistake::floating_to_integer<Where, Given, Wanted>>;
  }
}

template <class Where, class Item>
auto check_element() {
  if constexpr (element<Item>) {
    return;
  } else if constexpr (iterable<Item> && !requires { typename Item::traits_type; }) {  // a string is no row
    return found<mistake::nested_containers<Where, Item>>;
  } else {
    return found<mistake::not_an_element<Where, Item>>;
  }
}

template <class Where, class Operand>
using not_in_memory = first_of<decltype(check_meant_as_array<Where, std::remove_const_t<Operand>>()),
                               mistake::not_in_memory<Where, std::remove_const_t<Operand>>*>;

template <class Value, class Item>
struct seen_as : core<Value, Item> {};
template <class T, std::size_t N, class Item>
struct seen_as<std::span<T, N>, Item> {
  using part = T;
};

// For a span or a writable reference, which see the operand's own memory.
template <class Where, class Value, class Operand>
auto check_in_place() {
  if constexpr (!in_memory<Operand>) {
    if constexpr (std::is_same_v<Operand, const Value> && !is_std_span<Value>) {
      return found<mistake::constant<Where, Operand>>;
    } else {
      return not_in_memory<Where, Operand>{};
    }
  } else {
    using item = std::remove_const_t<element_of<Operand>>;
    using wanted = typename seen_as<Value, item>::part;
    if constexpr (!std::is_same_v<const item, const wanted>) {
      return first_of<decltype(check_element<Where, item>()),
                      mistake::inexact_elements<Where, item, wanted>*>{};
    } else if constexpr (std::is_const_v<element_of<Operand>> && !std::is_const_v<wanted>) {
      return found<mistake::constant<Where, Operand>>;
    }
  }
}

template <class Where, class Parameter, class Function, class... Kept>
auto check_lazy(const lazy_call<Function, Kept...>* call);

// Guards `bind`.
template <class Where, class Parameter, class Operand>
auto check_operand() {
  using plain = std::remove_const_t<Operand>;
  using value = std::remove_cvref_t<Parameter>;
  if constexpr (uniform<Operand&, Parameter>) {
    using checked = decltype(check_conversion<Where, plain, taken_as<Parameter, std::decay_t<Operand>>>());
    if constexpr (!std::is_void_v<checked>) {
      return first_of<decltype(check_meant_as_option<plain>()),
                      decltype(check_meant_as_array<Where, plain, value>()), checked>{};
    }
  } else if constexpr (is_std_span<value> || is_updated<Parameter>) {
    if constexpr (!std::is_same_v<Operand, value>) return check_in_place<Where, value, Operand>();
  } else if constexpr (is_a<plain, lazy_call>) {
    return detail::check_lazy<Where, Parameter>(static_cast<Operand*>(nullptr));
  } else if constexpr (is_bit_vector<plain>) {
    return check_conversion<Where, bool, typename core<taken_as<Parameter, bool>, bool>::part>();
  } else if constexpr (in_memory<Operand>) {
    using item = std::remove_const_t<element_of<Operand>>;
    if constexpr (element<item>) {
      return check_conversion<Where, item, typename core<taken_as<Parameter, item>, item>::part>();
    } else {
      return check_element<Where, item>();
    }
  } else {
    return check_conversion<Where, std::int64_t, taken_as<Parameter, std::int64_t>>();
  }
}

// The number of a function's parameters, where one number is right.
template <class Function>
constexpr std::size_t arity_or(std::size_t otherwise) {
  if constexpr (signature<Function>::is_known) return signature<Function>::arity;
  if (has_identity<Function> || is_extreme<Function>) return 2;
  return keeps_tuples<Function> ? 1 : otherwise;
}

// Guards `bind_each` and `pass_to`. The function gets `Leading` first, and then an element of each operand.
template <template <std::size_t> class Where, class Function, class... Leading, class... Operands,
          std::size_t... Index>
auto check_call(type_list<Leading...> /*leading*/, type_list<Operands...> /*operands*/,
                std::index_sequence<Index...> /*indices*/) {
  constexpr std::size_t first = sizeof...(Leading);
  constexpr std::size_t count = first + sizeof...(Operands);
  using in_operands = first_of<decltype(check_operand<Where<first + Index + 1>,
                                                      parameter_of<Function, first + Index>, Operands>())...>;
  if constexpr (!std::is_void_v<in_operands>) {
    return in_operands{};
  } else if constexpr (callable_with<
                           const Function, Leading...,
                           argument_from<node_for<parameter_of<Function, first + Index>, Operands>>...>) {
    return;
  } else if constexpr (callable_with<
                           Function, Leading...,
                           argument_from<node_for<parameter_of<Function, first + Index>, Operands>>...>) {
    return found<mistake::changes_itself<Function>>;
  } else {
    constexpr std::size_t wanted = arity_or<Function>(count);
    return first_of<
        decltype(check_meant_as_option<std::remove_const_t<Operands>>())...,
        std::conditional_t<count == wanted, void, mistake::operand_count<count, wanted>*>,
        decltype(check_meant_as_array<Where<first + Index + 1>, std::remove_const_t<Operands>,
                                      std::remove_cvref_t<parameter_of<Function, first + Index>>>())...,
        mistake::not_callable<std::remove_cvref_t<Leading>...,
                              value_of<node_for<parameter_of<Function, first + Index>, Operands>>...>*>{};
  }
}

template <bool Numbered, class Function, class... Operands>
using node_for_call = decltype(bind_call<Numbered>(
    std::declval<const Function&>(), std::declval<argument_list&>(), std::declval<Operands&>()...));

template <class Kept>
using operand_kept = std::remove_reference_t<decltype(operand_in(std::declval<const Kept&>()))>;

template <class Where, class Parameter, class Function, class... Kept>
auto check_lazy(const lazy_call<Function, Kept...>* /*call*/) {
  using in_call = decltype(detail::check_call<mistake::lazy_operand, Function>(
      type_list<>{}, type_list<operand_kept<Kept>...>{}, std::index_sequence_for<Kept...>{}));
  if constexpr (!std::is_void_v<in_call>) {
    return in_call{};
  } else {
    using node = node_for_call<false, Function, operand_kept<Kept>...>;
    if constexpr (!only_reads_elements(node::slots)) {
      return found<mistake::lazy_writer<Where>>;
    } else if constexpr (std::is_void_v<value_of<node>>) {
      return found<mistake::returns_nothing<Where>>;
    } else {
      return check_conversion<Where, value_of<node>, taken_as<Parameter, value_of<node>>>();
    }
  }
}

// For the functions that make an array of an operand's elements.
template <class Operand>
auto check_model() {
  using where = mistake::operand<1>;
  using in_operand = decltype(check_operand<where, any_parameter, Operand>());
  if constexpr (!std::is_void_v<in_operand>) {
    return in_operand{};
  } else if constexpr (!element<item_of<Operand>>) {
    return first_of<decltype(check_meant_as_array<where, std::remove_const_t<Operand>>()),
                    decltype(check_element<where, item_of<Operand>>())>{};
  }
}

template <class Operand>
using mistake_in_model = mistake_in<decltype(check_model<std::remove_reference_t<Operand>>())>;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
