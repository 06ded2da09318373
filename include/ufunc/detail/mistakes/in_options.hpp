// Finds the mistakes in a call's options. in_operands.hpp says what a check is.
#pragma once

#include <ufunc/detail/mistakes/in_operands.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

template <unsigned Allowed, class Given, class... Options>
auto check_option() {
  constexpr unsigned kind = option_kind<Given>;
  if constexpr (kind == 0) {
    return first_of<decltype(check_meant_as_option<Given>()),
                    std::conditional_t<(Allowed & option::initial) != 0, mistake::bare_fold_argument<Given>,
                                       mistake::not_an_option<Given>>*>{};
  } else if constexpr ((kind & Allowed) == 0) {
    return found<std::conditional_t<Allowed == map_options, mistake::option_of_folds<Given>,
                                    mistake::unknown_option<Given>>>;
  } else if constexpr ((int{option_kind<Options> == kind} + ...) > 1) {
    return found<mistake::repeated_option<Given>>;
  }
}

// Guards `read_options`.
template <unsigned Allowed, class... Options>
using checked_options =
    first_of<decltype(check_option<Allowed, std::remove_cvref_t<Options>, Options...>())...>;

template <unsigned Kind, class... Options>
using option_among = decltype(find_option<Kind>(std::declval<Options&>()...));

template <class... Options>
using mask_among =
    std::remove_reference_t<decltype((std::declval<option_among<option::where, Options...>>().mask))>;

// Guards `bind_mask`.
template <class... Options>
auto check_mask() {
  if constexpr (has_option<option::where, Options...>) {
    using mask = mask_among<Options...>;
    using in_operand = decltype(check_operand<mistake::mask, any_parameter, mask>());
    if constexpr (!std::is_void_v<in_operand>) {
      return in_operand{};
    } else if constexpr (!std::is_integral_v<item_of<mask>>) {
      return first_of<decltype(check_meant_as_array<mistake::mask, std::remove_const_t<mask>>()),
                      mistake::not_a_mask<item_of<mask>>*>{};
    }
  }
}

// Guards `bind_output`.
template <class Where, class Value, class Target>
auto check_output() {
  if constexpr (in_memory<Target> && !std::is_same_v<Target, Value>) {
    using item = element_of<Target>;
    if constexpr (std::is_const_v<item>) {
      return found<mistake::constant<Where, Target>>;
    } else {
      using checked = decltype(check_conversion<Where, typename core<Value, item>::part, item>());
      if constexpr (!std::is_void_v<checked>)
        return first_of<decltype(check_element<Where, item>()), checked>{};
    }
  } else if constexpr (varying<Target> && !std::is_same_v<Target, Value>) {
    return not_in_memory<Where, Target>{};
  } else if constexpr (std::is_const_v<Target>) {
    return found<mistake::constant<Where, Target>>;
  } else {
    using checked = decltype(check_conversion<Where, typename core<Value, Target>::part, Target>());
    if constexpr (!std::is_void_v<checked>)
      return first_of<decltype(check_meant_as_array<Where, Target, Value>()), checked>{};
  }
}

// Guards `bind_outputs`.
template <class... Options, class... Parts, std::size_t... Index>
auto check_outputs(std::tuple<Parts...>* /*parts*/, std::index_sequence<Index...> /*indices*/) {
  if constexpr (has_option<option::out, Options...>) {
    using targets = decltype((std::declval<option_among<option::out, Options...>>().targets));
    constexpr std::size_t given = std::tuple_size_v<std::remove_cvref_t<targets>>;
    if constexpr (given != sizeof...(Parts)) {
      return found<mistake::output_count<given, sizeof...(Parts)>>;
    } else {
      return first_of<decltype(check_output<mistake::output<Index + 1>, Parts,
                                            std::remove_reference_t<decltype(std::get<Index>(
                                                std::declval<targets>()))>>())...>();
    }
  } else if constexpr (!(element<Parts> && ...)) {
    return first_of<
        std::conditional_t<element<Parts>, void, mistake::not_an_element<mistake::result, Parts>*>...>{};
  }
}

// `Parts` is a tuple of the call's results.
template <class Parts, class... Options>
using checked_outputs = decltype(detail::check_outputs<Options...>(
    static_cast<Parts*>(nullptr), std::make_index_sequence<std::tuple_size_v<Parts>>{}));

template <class Parts, class... Options>
using checked_mask_and_outputs =
    first_of<decltype(check_mask<Options...>()), checked_outputs<Parts, Options...>>;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
