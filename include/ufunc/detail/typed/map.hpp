// The typed part of an elementwise call: its body, its arguments and its results.
#pragma once

#include <ufunc/detail/engine/entry_points.hpp>
#include <ufunc/detail/typed/call_options.hpp>
#include <ufunc/detail/typed/planar_body.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Whether a result goes to several outputs.
template <class Result>
inline constexpr bool is_split = is_a<Result, std::tuple> || is_a<Result, std::pair>;

// Specialised as true for a function whose tuple or pair is one element.
template <class Function>
inline constexpr bool keeps_tuples = false;

template <class Root, class Mask>
struct map_state {
  Root root;
  Mask mask;
};

template <class... Outputs>
struct output_list {};

template <class State, bool Splits, class Outputs>
struct map_body;

template <class Root, class Mask, bool Splits, class... Outputs>
struct map_body<map_state<Root, Mask>, Splits, output_list<Outputs...>> {
  static constexpr auto slots = join_slots(Root::slots, Mask::slots, Outputs::slots...);
  static constexpr bool masked = !std::is_same_v<Mask, no_mask>;
  static constexpr bool serial = false;
  static_assert(slots.size() <= max_operands, "ufunc: a call takes at most 32 arrays, its outputs included");

  static bool run(const void* untyped, void* const* locals) {
    const auto& state = *static_cast<const map_state<Root, Mask>*>(untyped);
    if (!state.mask.evaluate(locals + Root::slots.size())) return false;
    if constexpr (sizeof...(Outputs) == 0) {
      state.root.evaluate(locals);
    } else {
      store(state.root.evaluate(locals), locals + Root::slots.size() + Mask::slots.size(),
            std::index_sequence_for<Outputs...>{});
    }
    return true;
  }

  template <class Result, std::size_t... Index>
  static void store(const Result& result, void* const* locals, std::index_sequence<Index...> /*outputs*/) {
    if constexpr (Splits) {
      (Outputs::store(locals[Index], std::get<Index>(result)), ...);
    } else {
      (Outputs::store(*locals, result), ...);
    }
  }
};

// The values of a result, one for each output, as a tuple type.
template <class Result, bool Splits>
struct result_parts {
  using type = std::conditional_t<std::is_void_v<Result>, std::tuple<>, std::tuple<Result>>;
};
template <template <class...> class Tuple, class... Parts>
struct result_parts<Tuple<Parts...>, true> {
  using type = std::tuple<Parts...>;
};

template <class Parts, class List, std::size_t... Index, class... Options>
auto bind_outputs(std::index_sequence<Index...> /*outputs*/, [[maybe_unused]] List& list,
                  Options&... options) {
  if constexpr (has_option<option::out, Options...>) {
    auto& targets = find_option<option::out>(options...).targets;
    ((list.begin(role::output, int{Index + 1}),
      bind_output<std::tuple_element_t<Index, Parts>>(std::get<Index>(targets), list)),
     ...);
    return output_list<decltype(bind_output<std::tuple_element_t<Index, Parts>>(std::get<Index>(targets),
                                                                                list))...>{};
  } else {
    ((list.begin(role::output, int{Index + 1}),
      list.add_new_result(slot_for<std::tuple_element_t<Index, Parts>>(slot_use::write))),
     ...);
    return output_list<output<std::tuple_element_t<Index, Parts>, std::tuple_element_t<Index, Parts>>...>{};
  }
}

template <class T>
array<T> take_array(argument& result) {
  return access::adopt<array<T>>(std::move(result.array));
}

template <class Result, bool Splits, class Parts, std::size_t... Index>
auto take_results([[maybe_unused]] argument* first, std::index_sequence<Index...> /*outputs*/) {
  if constexpr (!Splits) {
    if constexpr (!std::is_void_v<Result>) return take_array<Result>(*first);
  } else if constexpr (is_a<Result, std::pair>) {
    return std::pair{take_array<std::tuple_element_t<Index, Parts>>(first[Index])...};
  } else {
    return std::tuple{take_array<std::tuple_element_t<Index, Parts>>(first[Index])...};
  }
}

template <std::size_t Size>
constexpr bool has_only_plain_elements(const std::array<slot, Size>& slots) {
  for (const slot& form : slots) {
    if (form.kind != slot_kind::memory || form.core_rank != 0) return false;
  }
  return Size > 0;
}

inline namespace UFUNC_DETAIL_MODE {

template <class State, class Body>
const record& map_record() {
  if constexpr (has_planar_form<Body>) {
    return record_of<State, family::map, algebra::unknown, Body, planar_body<Body>>();
  } else {
    return record_of<State, family::map, algebra::unknown, Body>();
  }
}

// `bind_root(list)` gives the call's tree. `arrange(list)` may then change the layouts of its arguments.
template <bool KeepsTuples, class BindRoot, class Arrange, class... Options>
auto map_call(const call_settings& settings, const BindRoot& bind_root, const Arrange& arrange,
              Options&... options) {
  using root = decltype(bind_root(std::declval<argument_list&>()));
  using state = map_state<root, decltype(bind_mask(std::declval<argument_list&>(), options...))>;
  using result = value_of<root>;
  constexpr bool splits = !KeepsTuples && is_split<result>;
  using parts = typename result_parts<result, splits>::type;
  using each_output = std::make_index_sequence<std::tuple_size_v<parts>>;
  using outputs = decltype(bind_outputs<parts>(each_output{}, std::declval<argument_list&>(), options...));
  using body = map_body<state, splits, outputs>;
  constexpr bool returns_nothing = std::is_void_v<result> || has_option<option::out, Options...>;
  const record& code = map_record<state, body>();

  if constexpr (returns_nothing && !body::masked && has_only_plain_elements(body::slots) &&
                std::is_null_pointer_v<Arrange> && !has_option<option::stream, Options...>) {
    dense_list<body::slots.size()> list;
    const state bound{bind_root(list), {}};
    bind_outputs<parts>(each_output{}, list, options...);
    if (list.count > 0 && !settings.is_internal &&
        UFUNC_DETAIL_ENGINE::try_dense_map(code, &bound, list.arrays.data(), list.count, settings.where)) {
      return;
    }
  }

  std::array<argument, body::slots.size()> arguments;
  argument_list list(arguments, code.name);
  const root tree = bind_root(list);
  if constexpr (!std::is_null_pointer_v<Arrange>) arrange(list);
  const state bound{tree, bind_mask(list, options...)};
  argument* const first_output = arguments.data() + list.size();
  bind_outputs<parts>(each_output{}, list, options...);
  call call{.code = code, .state = &bound, .arguments = arguments, .settings = settings};
  UFUNC_DETAIL_ENGINE::run_map(call);
  if constexpr (!returns_nothing) return take_results<result, splits, parts>(first_output, each_output{});
}

inline constexpr unsigned map_options = option::out | option::where | option::on | option::stream;

template <class Function, class... Operands, class... Options>
auto map_with(const call_settings& settings, const Function& function,
              const std::tuple<Operands&...>& operands, Options&... options) {
  if constexpr (sizeof...(Operands) == 1 && (has_narrow_forms<std::remove_const_t<Operands>> && ...)) {
    return use_narrowest_form(std::get<0>(operands), settings.where, [&](const auto& form) {
      return map_with(settings, function, std::tie(form), options...);
    });
  } else {
    const auto bind_root = [&](auto& list) {
      return std::apply([&](auto&... each) { return bind_call<true>(function, list, each...); }, operands);
    };
    return map_call<keeps_tuples<Function>>(settings, bind_root, nullptr, options...);
  }
}

template <class Function, class Left, class Right, class... Options>
auto outer_call(const Function& function, Left& left, Right& right, Options&... options) {
  constexpr std::size_t left_count = node_for<parameter_of<Function, 0>, Left>::slots.size();
  const auto arrange = [](argument_list& list) {
    const std::span<argument> of_left = list.from(0).first(left_count);
    settle_shape("outer", of_left);
    append_loop_axes(of_left, list.settle(left_count).size());
  };
  return map_call<keeps_tuples<Function>>(
      read_options(options...), [&](auto& list) { return bind_call<true>(function, list, left, right); },
      arrange, options...);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
