// The checks of a ufunc::function. in_operands.hpp says what a check is.
#pragma once

#include <ufunc/detail/mistakes/in_calls.hpp>
#include <ufunc/detail/typed/erased_arguments.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Guards `with_signature`.
template <class Function, class Result, class... Parameters>
auto check_signature() {
  if constexpr (!callable_with<const Function, Parameters&...>) {
    return found<mistake::other_signature<Function, Result(Parameters...)>>;
  } else if constexpr (!std::is_void_v<Result>) {
    using given = decltype(std::declval<const Function&>()(std::declval<Parameters&>()...));
    return check_conversion<mistake::result, std::remove_cvref_t<given>, Result>();
  }
}

// Guards `erased_arguments::add`, which splits std::arrays into items, and converts an operand that is only
// read.
template <class Where, class Parameter, class Operand>
auto check_erased_operand() {
  using item = erased_item<Parameter>;
  constexpr bool is_written = erased_leaf<Parameter>::slots[0].is_written();
  if constexpr (uniform<Operand&, Parameter> || (is_written && !holds_items<Operand, item>())) {
    return check_operand<Where, Parameter, Operand>();
  } else if constexpr (!holds_items<Operand, item>()) {
    return check_operand<Where, item, Operand>();
  } else if constexpr (is_written && std::is_const_v<element_of<Operand>>) {
    return found<mistake::constant<Where, Operand>>;
  }
}

// The mask is converted to bool, so it need not be of integers.
template <class... Options>
auto check_erased_mask() {
  if constexpr (has_option<option::where, Options...>) {
    using checked = decltype(check_erased_operand<mistake::mask, bool, mask_among<Options...>>());
    if constexpr (!std::is_void_v<checked>) return first_of<decltype(check_mask<Options...>()), checked>{};
  }
}

template <class Result, class... Parameters>
struct erased_map_check {
  template <class... Operands, class... Options>
  static auto of(type_list<Operands...> /*operands*/, type_list<Options...> /*options*/) {
    if constexpr (!std::is_void_v<checked_options<map_options, Options...>>) {
      return checked_options<map_options, Options...>{};
    } else if constexpr (sizeof...(Operands) != sizeof...(Parameters)) {
      return first_of<decltype(check_meant_as_option<std::remove_const_t<Operands>>())...,
                      mistake::operand_count<sizeof...(Operands), sizeof...(Parameters)>*>{};
    } else {
      return first_of<decltype(of_each<Operands...>(std::index_sequence_for<Operands...>{})),
                      decltype(check_erased_mask<Options...>()),
                      checked_outputs<typename result_parts<Result, is_split<Result>>::type, Options...>>();
    }
  }

  template <class... Operands, std::size_t... Index>
  static auto of_each(std::index_sequence<Index...> /*indices*/) {
    using in_operands =
        first_of<decltype(check_erased_operand<mistake::operand<Index + 1>, Parameters, Operands>())...>;
    // For an index, `shape_of` binds all operands as they are.
    if constexpr ((std::is_same_v<std::remove_const_t<Operands>, index_operand> || ...)) {
      return first_of<in_operands,
                      decltype(check_operand<mistake::operand<Index + 1>, Parameters, Operands>())...>();
    } else {
      return in_operands();
    }
  }
};

template <family Kind, class Result, class... Parameters>
struct erased_fold_check {
  template <class Operand, class... Offsets, class... Options>
  static auto of(type_list<Operand, Offsets...> /*operands*/, type_list<Options...> /*options*/) {
    if constexpr (!is_fold_signature<Result, Parameters...>) {
      return found<mistake::not_a_fold<Result(Parameters...)>>;
    } else if constexpr (!std::is_void_v<checked_options<fold_options<Kind>, Options...>>) {
      return checked_options<fold_options<Kind>, Options...>{};
    } else {
      return first_of<decltype(check_operand<mistake::operand<1>, Result, Operand>()),
                      decltype(check_offsets<Offsets>())..., decltype(check_initial<Result, Options...>()),
                      decltype(check_erased_mask<Options...>()),
                      checked_outputs<std::tuple<Result>, Options...>>();
    }
  }
};

template <class Result, class... Parameters>
struct erased_scatter_check {
  template <class Target, class Indices, class Values, class... Options>
  static auto of(type_list<Target, Indices, Values> /*operands*/, type_list<Options...> /*options*/) {
    using in_arguments = first_of<checked_options<scatter_options, Options...>,
                                  decltype(check_target_and_indices<Target, Indices>())>;
    if constexpr (!is_fold_signature<Result, Parameters...>) {
      return found<mistake::not_a_fold<Result(Parameters...)>>;
    } else if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (!std::is_same_v<element_of<Target>, Result>) {
      return found<mistake::inexact_target<element_of<Target>, Result>>;
    } else {
      return check_operand<mistake::operand<2>, Result, Values>();
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
