// The calling side of a ufunc::function.
#pragma once

#include <ufunc/detail/typed/erased_arguments.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {
inline namespace UFUNC_DETAIL_MODE {

// A member template's name would be the same in both modes, so ufunc::function's take this as a parameter.
template <class Result, class... Parameters>
class erased_calls {
 public:
  template <class... Operands, class... Options>
  static auto map(const erased_function& function, bool is_outer, const std::tuple<Operands&...>& operands,
                  Options&... options) {
    return [&]<std::size_t... Index, std::size_t... Part>(std::index_sequence<Index...>,
                                                          std::index_sequence<Part...> each_part) {
      const call_settings settings = read_options(options...);
      const shape extents = (std::is_same_v<std::remove_const_t<Operands>, index_operand> || ...)
                                ? shape_of(operands, options...)
                                : shape{};
      erased_arguments<sizeof...(Index) + 1 + sizeof...(Part)> arguments(settings);
      argument_list& list = arguments.list();
      ((list.begin(role::operand, int{Index + 1}),
        arguments.template add<Parameters>(std::get<Index>(operands), extents)),
       ...);
      if (is_outer) append_loop_axes(arguments.all().first(1), list.settle(1).size());
      const bool is_masked = arguments.add_mask(extents, options...);
      argument* const first_output = arguments.all().data() + list.size();
      (add_output<std::tuple_element_t<Part, parts>, Part>(list, options...), ...);
      function.run({.arguments = arguments.all(), .settings = settings, .is_masked = is_masked});
      if constexpr (has_option<option::out, Options...>) {
        (convert_output<std::tuple_element_t<Part, parts>, Part, true>(first_output[Part], options...), ...);
      } else {
        return take_results<Result, is_split<Result>, parts>(first_output, each_part);
      }
    }(std::index_sequence_for<Operands...>{}, std::make_index_sequence<std::tuple_size_v<parts>>{});
  }

  template <family Kind, class Operand, class... Options>
  static auto fold(const erased_function& function, Operand& operand, segment_offsets offsets,
                   Options&... options) {
    erased_call given{.kind = Kind,
                      .arguments = {},
                      .settings = read_options(options...),
                      .offsets = offsets,
                      .is_in_order = has_option<option::in_order, Options...>};
    erased_arguments<3> arguments(given.settings);
    add_whole<Result>(arguments, operand);
    given.is_masked = arguments.add_mask({}, options...);
    add_output<Result, 0>(arguments.list(), options...);
    const auto start = initial_of<void, Result>(options...);
    if constexpr (has_option<option::initial, Options...>) given.initial = &start;
    given.arguments = arguments.all();
    function.run(given);
    if constexpr (has_option<option::out, Options...>) {
      convert_output<Result, 0, false>(given.arguments.back(), options...);
    } else if constexpr (gives_one_value<Kind, Options...>) {
      return take_array<Result>(given.arguments.back()).item();
    } else {
      return take_array<Result>(given.arguments.back());
    }
  }

  template <class Operand, class Offsets, class... Options>
  static auto segments(const erased_function& function, Operand& operand, Offsets& offsets, bool numpy_rules,
                       Options&... options) {
    layout values = offsets_layout(offsets, options...);
    return fold<family::segments>(function, operand, {&values, numpy_rules}, options...);
  }

  template <class Target, class Indices, class Values, class... Options>
  static void at(const erased_function& function, Target& target, Indices& indices, Values& values,
                 Options&... options) {
    const call_settings settings = read_options(options...);
    erased_arguments<3> arguments(settings);
    arguments.list().add(target, slot_for<Result>(slot_use::update));
    arguments.list().begin(role::operand, 2);
    add_whole<Result>(arguments, values);
    arguments.list().begin(role::indices, 1);
    const auto rows = arguments.temporary([](auto index) { return as_row(index); }, indices);
    add_whole<std::int64_t>(arguments, rows);
    function.run({.kind = family::scatter,
                  .arguments = arguments.all(),
                  .settings = settings,
                  .order_of_updates = order_of_updates<Options...>()});
  }

 private:
  using parts = typename result_parts<Result, is_split<Result>>::type;

  template <class... Operands, class... Options>
  static shape shape_of(const std::tuple<Operands&...>& operands, Options&... options) {
    std::vector<argument> room(max_operands);
    argument_list list(room, "function");
    std::apply([&](auto&... each) { (detail::bind<Parameters>(each, list), ...); }, operands);
    bind_mask(list, options...);
    bind_outputs<parts>(std::make_index_sequence<std::tuple_size_v<parts>>{}, list, options...);
    return list.settle(0);
  }

  // For the methods, whose elements are never split over last axes.
  template <class Value, class Arguments, class Operand>
  static void add_whole(Arguments& arguments, Operand& operand) {
    if constexpr (is_exactly<Value, Operand>()) {
      arguments.list().add(operand, slot_for<Value>(slot_use::read));
    } else {
      const auto converted = arguments.template converted_to<Value>(operand);
      add_whole<Value>(arguments, converted);
    }
  }

  template <class Value, class Container>
  static constexpr bool is_exactly() {
    if constexpr (in_memory<Container>) {
      return std::is_same_v<std::remove_const_t<element_of<Container>>, Value>;
    } else {
      return false;
    }
  }

  template <class Part, std::size_t Index, class... Options>
  static void add_output(argument_list& list, Options&... options) {
    list.begin(role::output, int{Index + 1});
    if constexpr (has_option<option::out, Options...>) {
      auto& target = std::get<Index>(find_option<option::out>(options...).targets);
      if constexpr (is_exactly<Part, std::remove_reference_t<decltype(target)>>())
        return void(bind_output<Part>(target, list));
    }
    list.add_new_result(slot_for<Part>(slot_use::write));
  }

  template <class Part, std::size_t Index, bool UsesMask, class... Options>
  static void convert_output(argument& result, Options&... options) {
    auto& target = std::get<Index>(find_option<option::out>(options...).targets);
    if constexpr (!is_exactly<Part, std::remove_reference_t<decltype(target)>>()) {
      const array<Part> values = take_array<Part>(result);
      const call_settings settings{.stream = read_options(options...).stream, .is_internal = true};
      auto into = out(target);
      if constexpr (UsesMask && has_option<option::where, Options...>) {
        map_with(settings, copy_function{}, std::tie(values), into, find_option<option::where>(options...));
      } else {
        map_with(settings, copy_function{}, std::tie(values), into);
      }
    }
  }
};

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
