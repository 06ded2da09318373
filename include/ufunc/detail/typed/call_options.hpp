// Sorts a call's trailing arguments into operands and options.
#pragma once

#include <ufunc/detail/engine/call.hpp>
#include <ufunc/detail/typed/bind.hpp>
#include <ufunc/options.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Bits, so that a method can name those that it takes.
namespace option {
inline constexpr unsigned out = 1, where = 2, on = 4, stream = 8, axis = 16, keepdims = 32, initial = 64;
inline constexpr unsigned in_order = 128;
}  // namespace option

template <class Argument, class Plain = std::remove_cvref_t<Argument>>
inline constexpr unsigned option_kind =
    (is_a<Plain, out_option> ? option::out : 0) | (is_a<Plain, where_option> ? option::where : 0) |
    (std::is_same_v<Plain, on_option> ? option::on : 0) |
    (std::is_same_v<Plain, stream_option> ? option::stream : 0) |
    (std::is_same_v<Plain, axis_option> ? option::axis : 0) |
    (std::is_same_v<Plain, keepdims_option> ? option::keepdims : 0) |
    (is_a<Plain, initial_option> ? option::initial : 0) |
    (std::is_same_v<Plain, in_order_option> ? option::in_order : 0);

template <unsigned Kind, class First, class... Rest>
auto& find_option(First& first, Rest&... rest) {
  if constexpr (option_kind<First> == Kind) {
    return first;
  } else {
    return find_option<Kind>(rest...);
  }
}

template <unsigned Kinds, class... Options>
inline constexpr bool has_option = ((option_kind<Options> | ... | 0U) & Kinds) != 0;

template <class... Options>
call_settings read_options(const Options&... options) {
  call_settings chosen;
  if constexpr (has_option<option::on, Options...>) chosen.where = find_option<option::on>(options...).where;
  if constexpr (has_option<option::stream, Options...>)
    chosen.stream = find_option<option::stream>(options...).handle();
  if constexpr (has_option<option::axis, Options...>)
    chosen.axes = &find_option<option::axis>(options...).axes;
  chosen.keepdims = has_option<option::keepdims, Options...>;
  return chosen;
}

template <class List, class... Options>
auto bind_mask([[maybe_unused]] List& list, Options&... options) {
  if constexpr (has_option<option::where, Options...>) {
    list.begin(role::mask, 1);
    return detail::bind<any_parameter>(find_option<option::where>(options...).mask, list);
  } else {
    return no_mask{};
  }
}

template <class... Arguments>
inline constexpr std::size_t operand_count = ((option_kind<Arguments> == 0 ? 1 : 0) + ... + 0);

template <class Use, class Tuple, std::size_t... Operand, std::size_t... Option>
auto split_at(const Use& use, const Tuple& all, std::index_sequence<Operand...> /*operands*/,
              std::index_sequence<Option...> /*options*/) {
  return use(std::tie(std::get<Operand>(all)...), std::get<sizeof...(Operand) + Option>(all)...);
}

// Calls `use(tuple of the operands, options...)`.
template <class Use, class... Arguments>
auto split_options(const Use& use, Arguments&... arguments) {
  constexpr std::size_t operands = operand_count<Arguments...>;
  return split_at(use, std::tie(arguments...), std::make_index_sequence<operands>{},
                  std::make_index_sequence<sizeof...(Arguments) - operands>{});
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
