// The first mistake, or void, for `vectorize` and for each method of a ufunc. in_operands.hpp says what a
// check is.
#pragma once

#include <ufunc/detail/mistakes/in_options.hpp>
#include <ufunc/detail/typed/fold.hpp>
#include <ufunc/detail/typed/scatter.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <class... Tags>
auto check_tags() {
  if constexpr (has_tag<fast_math_option, Tags...> && has_tag<reproducible_option, Tags...>) {
    return found<mistake::fast_and_reproducible<Tags...>>;
  } else {
    return first_of<std::conditional_t<tag<Tags>, void, mistake::not_a_tag<Tags>*>...>();
  }
}

template <class Callable, class... Tags>
auto check_vectorize() {
  if constexpr (std::is_function_v<std::remove_pointer_t<Callable>>) {
    return found<mistake::hidden_function<Callable>>;
  } else if constexpr (!std::is_class_v<Callable>) {
    return found<mistake::not_a_function<Callable>>;
  } else if constexpr (signature<Callable>::mutates) {
    return found<mistake::changes_itself<Callable>>;
  } else {
    return check_tags<Tags...>();
  }
}

template <class Pointer, class... Tags>
auto check_vectorize_constant() {
  if constexpr (!std::is_function_v<std::remove_pointer_t<Pointer>>) {
    return found<mistake::not_a_function<Pointer>>;
  } else {
    return check_tags<Tags...>();
  }
}

// The types that split_options would give, as the arguments of `Check::of`.
template <class Check, class All, std::size_t... Operand, std::size_t... Option>
auto check_split(std::index_sequence<Operand...> /*operands*/, std::index_sequence<Option...> /*options*/) {
  return Check::of(
      type_list<std::remove_reference_t<std::tuple_element_t<Operand, All>>...>{},
      type_list<std::remove_reference_t<std::tuple_element_t<sizeof...(Operand) + Option, All>>...>{});
}

template <class Check, class... Arguments>
using mistake_in_arguments = mistake_in<decltype(check_split<Check, std::tuple<Arguments&...>>(
    std::make_index_sequence<operand_count<Arguments...>>{},
    std::make_index_sequence<sizeof...(Arguments) - operand_count<Arguments...>>{}))>;

// The same for a method with a fixed number of operands.
template <class Check, class Operands, class... Options>
using mistake_in_method =
    mistake_in<decltype(Check::of(Operands{}, type_list<std::remove_reference_t<Options>...>{}))>;

template <class... Operands>
using operands_are = type_list<std::remove_reference_t<Operands>...>;

// The inputs to the later steps of a check exist only if the earlier steps found nothing.
template <class Function>
struct map_check {
  template <class... Operands, class... Options>
  static auto of(type_list<Operands...> operands, type_list<Options...> /*options*/) {
    if constexpr (!std::is_void_v<checked_options<map_options, Options...>>) {
      return checked_options<map_options, Options...>{};
    } else {
      using in_call = decltype(detail::check_call<mistake::operand, Function>(
          type_list<>{}, operands, std::index_sequence_for<Operands...>{}));
      if constexpr (!std::is_void_v<in_call>) {
        return in_call{};
      } else {
        using result = value_of<node_for_call<true, Function, Operands...>>;
        using parts = typename result_parts<result, !keeps_tuples<Function> && is_split<result>>::type;
        return checked_mask_and_outputs<parts, Options...>();
      }
    }
  }
};

// Guards `fold_type`.
template <class Function, class Element>
constexpr bool can_fold() {
  if constexpr (signature<Function>::is_known) {
    using result = std::remove_cvref_t<typename signature<Function>::result>;
    return std::is_same_v<std::remove_cvref_t<parameter_of<Function, 0>>, result> &&
           std::is_same_v<std::remove_cvref_t<parameter_of<Function, 1>>, result>;
  } else if constexpr (has_identity<Function> && std::is_integral_v<Element>) {
    return true;
  } else if constexpr (callable_with<const Function, const Element&, const Element&>) {
    return !std::is_void_v<decltype(std::declval<const Function&>()(std::declval<const Element&>(),
                                                                    std::declval<const Element&>()))>;
  } else {
    return false;
  }
}

template <class Value, class... Options>
auto check_initial() {
  if constexpr (has_option<option::initial, Options...>) {
    using given = decltype(std::remove_cvref_t<option_among<option::initial, Options...>>::value);
    return check_conversion<mistake::initial_value, given, Value>();
  }
}

template <class Offsets>
auto check_offsets() {
  using in_operand = decltype(check_operand<mistake::offsets, any_parameter, Offsets>());
  if constexpr (!std::is_void_v<in_operand>) {
    return in_operand{};
  } else if constexpr (!shaped<Offsets> || !std::is_integral_v<item_of<Offsets>>) {
    return first_of<decltype(check_meant_as_array<mistake::offsets, std::remove_const_t<Offsets>>()),
                    mistake::not_offsets<item_of<Offsets>>*>{};
  }
}

template <family Kind, class Function>
struct fold_check {
  template <class Operand, class... Offsets, class... Options>
  static auto of(type_list<Operand, Offsets...> /*operands*/, type_list<Options...> /*options*/) {
    using where = mistake::operand<1>;
    using in_arguments = first_of<checked_options<fold_options<Kind>, Options...>,
                                  decltype(check_operand<where, any_parameter, Operand>()),
                                  decltype(check_offsets<Offsets>())...>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (can_fold<Function, item_of<Operand>>()) {
      using value = typename decltype(fold_type<Function, item_of<Operand>>())::type;
      using result = std::conditional_t<folds_in_float<Function, item_of<Operand>>, item_of<Operand>, value>;
      if constexpr (!element<value>) {
        return first_of<decltype(check_meant_as_array<where, std::remove_const_t<Operand>>()),
                        mistake::not_an_element<mistake::result, value>*>{};
      } else if constexpr (!callable_with<const Function, const value&, const value&>) {
        return found<mistake::not_a_fold<Function>>;
      } else {
        return first_of<decltype(check_operand<where, value, Operand>()),
                        decltype(check_initial<value, Options...>()),
                        checked_mask_and_outputs<std::tuple<result>, Options...>>();
      }
    } else if constexpr (signature<Function>::is_known || keeps_tuples<Function>) {
      return found<mistake::not_a_fold<Function>>;
    } else {
      return first_of<decltype(check_meant_as_array<where, std::remove_const_t<Operand>>()),
                      mistake::not_callable<item_of<Operand>, item_of<Operand>>*>{};
    }
  }
};

// For argmin and argmax.
struct locate_check {
  template <class Operand, class... Options>
  static auto of(type_list<Operand> /*operands*/, type_list<Options...> /*options*/) {
    using where = mistake::operand<1>;
    using in_arguments =
        first_of<checked_options<fold_options<family::reduce> & ~option::initial, Options...>,
                 decltype(check_model<const Operand>())>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (!requires(const item_of<Operand>& a, const item_of<Operand>& b) { a < b; }) {
      return first_of<decltype(check_meant_as_array<where, std::remove_const_t<Operand>>()),
                      mistake::not_callable<item_of<Operand>, item_of<Operand>>*>{};
    } else {
      return checked_mask_and_outputs<std::tuple<std::int64_t>, Options...>();
    }
  }
};

struct take_check {
  template <class Source, class Indices, class... Options>
  static auto of(type_list<Source, Indices> /*operands*/, type_list<Options...> /*options*/) {
    using in_arguments =
        first_of<checked_options<option::out | option::axis | option::on | option::stream, Options...>,
                 decltype(check_model<Source>()),
                 decltype(check_operand<mistake::indices, any_parameter, Indices>())>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (!std::is_integral_v<item_of<Indices>> || std::is_same_v<item_of<Indices>, bool> ||
                         (varying<Indices> && !shaped<Indices>)) {
      return first_of<decltype(check_meant_as_array<mistake::indices, std::remove_const_t<Indices>>()),
                      mistake::not_taken_indices<item_of<Indices>>*>{};
    } else {
      return checked_outputs<std::tuple<item_of<Source>>, Options...>();
    }
  }
};

// Guards what `at` needs of its target and its indices, whatever its function is.
template <class Target, class Indices>
auto check_target_and_indices() {
  using in_indices = decltype(check_operand<mistake::indices, any_parameter, Indices>());
  if constexpr (!in_memory<Target>) {
    return not_in_memory<mistake::operand<1>, Target>{};
  } else if constexpr (std::is_const_v<element_of<Target>>) {
    return found<mistake::constant<mistake::operand<1>, Target>>;
  } else if constexpr (!std::is_void_v<in_indices>) {
    return in_indices{};
  } else if constexpr (!std::is_integral_v<item_of<Indices>> || std::is_same_v<item_of<Indices>, bool>) {
    return first_of<decltype(check_meant_as_array<mistake::indices, std::remove_const_t<Indices>>()),
                    mistake::not_indices<item_of<Indices>>*>{};
  }
}

// Guards `update_body`.
template <class Function, class Item, class... Values, std::size_t... Index>
auto check_update(type_list<Values...> values, std::index_sequence<Index...> indices) {
  constexpr bool in_place = is_updated<parameter_of<Function, 0>>;
  using first = std::conditional_t<in_place, Item, const taken_as<parameter_of<Function, 0>, Item>>;
  using in_call =
      first_of<decltype(check_conversion<mistake::operand<1>, Item, std::remove_const_t<first>>()),
               decltype(detail::check_call<mistake::operand, Function>(type_list<first&>{}, values,
                                                                       indices))>;
  if constexpr (!std::is_void_v<in_call>) {
    return in_call{};
  } else {
    using nodes = children_of<node_for<parameter_of<Function, Index + 1>, Values>...>;
    if constexpr (!only_reads_elements(nodes::slots)) {
      return found<mistake::written_values<Function>>;
    } else if constexpr (!in_place) {
      using result = decltype(std::declval<const nodes&>().pass_to(
          std::declval<const Function&>(), std::declval<void* const*>(), std::declval<first&>()));
      return check_conversion<mistake::result, result, Item>();
    }
  }
}

template <class Function, class Target, class Indices>
struct scatter_check {
  template <class... Values, class... Options>
  static auto of(type_list<Values...> values, type_list<Options...> /*options*/) {
    using in_arguments = first_of<checked_options<scatter_options, Options...>,
                                  decltype(check_target_and_indices<Target, Indices>())>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else {
      return detail::check_update<Function, element_of<Target>>(values, std::index_sequence_for<Values...>{});
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
