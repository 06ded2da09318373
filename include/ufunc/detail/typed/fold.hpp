// The typed part of reduce, accumulate and the segmented folds.
#pragma once

#include <ufunc/detail/typed/batch_bodies.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The type in which a function folds elements.
template <class Function, class Element>
auto fold_type() {
  if constexpr (signature<Function>::is_known) {
    return std::type_identity<std::remove_cvref_t<typename signature<Function>::result>>{};
  } else if constexpr (has_identity<Function> && std::is_integral_v<Element> && sizeof(Element) <= 8) {
    constexpr bool is_unsigned = std::is_unsigned_v<Element> && !std::is_same_v<Element, bool>;
    return std::type_identity<std::conditional_t<is_unsigned, std::uint64_t, std::int64_t>>{};
  } else if constexpr (folds_in_float<Function, Element>) {
    return std::type_identity<float>{};
  } else {
    return std::type_identity<
        std::remove_cvref_t<std::invoke_result_t<const Function&, const Element&, const Element&>>>{};
  }
}

// `~0` is the usual start of a fold of unsigned bits, so the sign matters only where values are compared.
template <class Function, class Value, class Given>
Value checked_initial(const Given& given) {
  const auto value = convert<Value>(given);
  if constexpr (std::is_integral_v<Value> && std::is_integral_v<Given>) {
    const bool may_wrap = is_negative(given) && !is_extreme<Function>;
    if (static_cast<Given>(value) != given || (is_negative(value) != is_negative(given) && !may_wrap)) {
      fail<error>("ufunc: the initial value does not fit the fold's type, which holds ",
                  std::is_signed_v<Value> ? "signed" : "unsigned", " integers of ",
                  std::is_same_v<Value, bool> ? 1 : 8 * sizeof(Value),
                  " bits; give a value of that type, or widen the elements with ufunc::cast<T>.lazy");
    }
  }
  return value;
}

template <class Function, class Value, class... Options>
auto initial_of(const Options&... options) {
  if constexpr (has_option<option::initial, Options...>) {
    return checked_initial<Function, Value>(find_option<option::initial>(options...).value);
  } else {
    return no_initial{};
  }
}

template <class Function, class Value, class... Options>
auto start_of(const Options&... options) {
  if constexpr (has_option<option::in_order, Options...> && has_option<option::initial, Options...>) {
    return leading_initial<Value>{{initial_of<Function, Value>(options...), true}};
  } else {
    return initial_of<Function, Value>(options...);
  }
}

// For serial_order.
template <class State>
std::int32_t place_of_start(const State& bound) {
  if constexpr (is_a<decltype(State::initial), leading_initial> ||
                is_a<decltype(State::initial), run_time_initial>) {
    const auto& start = bound.initial.start;
    if (start.present)
      return static_cast<std::int32_t>(reinterpret_cast<const char*>(&start) -
                                       reinterpret_cast<const char*>(&bound));
  }
  return -1;
}

template <family Kind, class... Options>
inline constexpr bool gives_one_value =
    Kind == family::reduce && !has_option<(option::out | option::axis | option::keepdims), Options...>;

// A fold to a single value writes it to `variable`.
template <class Result, bool ToVariable, class... Options>
auto bind_fold_output(argument_list& list, [[maybe_unused]] void* variable, Options&... options) {
  list.begin(role::output, 1);
  if constexpr (has_option<option::out, Options...>) {
    auto& targets = find_option<option::out>(options...).targets;
    return bind_output<Result>(std::get<0>(targets), list);
  } else {
    if constexpr (ToVariable) {
      list.add_variable(variable, slot_for<Result>(slot_use::write));
    } else {
      list.add_new_result(slot_for<Result>(slot_use::write));
    }
    return output<Result, Result>{};
  }
}

struct segment_offsets {
  layout* values = nullptr;
  bool numpy_rules = false;
};

inline namespace UFUNC_DETAIL_MODE {

template <family Kind>
inline constexpr unsigned fold_options = map_options | option::axis | option::initial | option::in_order |
                                         (Kind == family::reduce ? option::keepdims : 0);

template <family Kind, algebra Known, class Output, class State, class... Batch>
const record& fold_record() {
  using for_cpu =
      std::conditional_t<Kind == family::scan || keeps_order(Known), running_body<State>, pair_body<State>>;
  constexpr bool may_add =
      sizeof...(Batch) == 0 && !keeps_order(Known) && sizeof(typename State::accumulator) <= 64;
  if constexpr (may_add && Kind == family::segments) {
    return fold_record<Kind, Known, Output, State, segments_body<State>>();
  } else if constexpr (may_add && Known == algebra::located_extreme) {
    return fold_record<Kind, Known, Output, State, extreme_body<State>>();
  } else if constexpr (may_add && Kind == family::reduce && has_own_vectors && suits_strips<State>()) {
    return fold_record<Kind, Known, Output, State, strip_body<State>>();
  } else {
    return record_of<State, Kind, Known, element_body<State>, combine_body<State>, finish_body<State, Output>,
                     for_cpu, Batch...>();
  }
}

template <family Kind, algebra Known, class Output, class State>
void run_fold_call(const State& bound, std::span<argument> arguments, const call_settings& settings,
                   segment_offsets offsets, bool is_in_order = keeps_order(Known)) {
  call call{.code = fold_record<Kind, Known, Output, State>(),
            .state = &bound,
            .arguments = arguments,
            .settings = settings,
            .if_empty = bound.has_value_for_nothing() ? empty_fold::has_value : empty_fold::is_error,
            .is_masked = State::is_masked,
            .offsets = offsets.values,
            .numpy_rules = offsets.numpy_rules};
  if constexpr (Known == algebra::either_order) {
    if (is_in_order)
      call.in_order = {&fold_record<family::scan, Known, Output, State>(), place_of_start(bound)};
  } else if (is_in_order) {
    call.in_order = {&call.code, place_of_start(bound)};
  }
  if constexpr (Kind == family::reduce) UFUNC_DETAIL_ENGINE::run_reduce(call);
  if constexpr (Kind == family::scan) UFUNC_DETAIL_ENGINE::run_scan(call);
  if constexpr (Kind == family::segments) UFUNC_DETAIL_ENGINE::run_segments(call);
}

template <family Kind, class Project = copy_function, algebra Known = algebra::unknown, class Function,
          class Operand, class... Options>
auto fold_call(const Function& function, Operand& operand, segment_offsets offsets, Options&... options) {
  using value = typename decltype(fold_type<Function, item_of<Operand>>())::type;
  using project = std::conditional_t<folds_in_float<Function, item_of<Operand>>,
                                     cast_function<item_of<Operand>>, Project>;
  using state = fold_state<Function, node_for<value, Operand>,
                           decltype(bind_mask(std::declval<argument_list&>(), options...)),
                           decltype(start_of<Function, value>(options...)), project>;
  static_assert(state::leaf_slots.size() < max_operands,
                "ufunc: a call takes at most 32 arrays, its output included");
  using result = std::invoke_result_t<project, const value&>;
  constexpr bool to_variable = gives_one_value<Kind, Options...>;
  constexpr bool is_plain =
      !state::is_masked && std::is_same_v<node_for<value, Operand>, read_leaf<value, value>>;

  std::array<argument, state::leaf_slots.size() + 1> arguments;
  argument_list list(arguments, "lazy");
  const state bound{function, detail::bind<value>(operand, list), bind_mask(list, options...),
                    start_of<Function, value>(options...)};
  room_for<result> variable;
  auto written = bind_fold_output<result, to_variable>(list, variable.bytes, options...);
  constexpr algebra in_any_order = is_plain ? algebra::plain_elements : Known;
  run_fold_call<Kind, has_option<option::in_order, Options...> ? algebra::in_order : in_any_order,
                decltype(written)>(bound, arguments, read_options(options...), offsets);
  if constexpr (to_variable) {
    return result(variable.value());
  } else if constexpr (!has_option<option::out, Options...>) {
    return take_array<result>(arguments.back());
  }
}

template <class Function, class Operand, class... Options>
auto reduce_call(const Function& function, Operand& operand, Options&... options) {
  if constexpr (has_narrow_forms<std::remove_const_t<Operand>>) {
    return use_narrowest_form(operand, read_options(options...).where,
                              [&](const auto& form) { return reduce_call(function, form, options...); });
  } else {
    return fold_call<family::reduce>(function, operand, {}, options...);
  }
}

// As std::int64_t.
template <class Offsets, class... Options>
layout offsets_layout(Offsets& offsets, Options&... options) {
  if constexpr (in_memory<Offsets> && std::is_same_v<item_of<Offsets>, std::int64_t>) {
    return layout_of(offsets);
  } else {
    const call_settings conversion{.stream = read_options(options...).stream, .is_internal = true};
    return access::layout_of(map_with(conversion, cast_function<std::int64_t>{}, std::tie(offsets)));
  }
}

template <class Function, class Operand, class Offsets, class... Options>
auto segments_call(const Function& function, Operand& operand, Offsets& offsets, bool numpy_rules,
                   Options&... options) {
  layout values = offsets_layout(offsets, options...);
  return fold_call<family::segments>(function, operand, {&values, numpy_rules}, options...);
}

template <bool Greatest, class Operand, class... Options>
auto locate_extreme(Operand& operand, Options&... options) {
  const lazy_call<locate_function, Operand&, fold_position> candidates{{}, {operand, fold_position{}}};
  constexpr bool is_plain =
      in_memory<Operand> && has_vector_type<item_of<Operand>> && !has_option<option::where, Options...>;
  return fold_call<family::reduce, position_function, is_plain ? algebra::located_extreme : algebra::unknown>(
      located_extreme_function<Greatest>{}, candidates, {}, options...);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
