// Matches operands with parameters. Each gives a node of the call's tree, and adds its arrays to a list.
#pragma once

#include <ufunc/detail/typed/collect.hpp>
#include <ufunc/detail/typed/expression.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// The type in which a parameter takes an Element.
template <class Parameter, class Element>
using taken_as =
    std::conditional_t<std::is_same_v<Parameter, any_parameter>, Element, std::remove_cvref_t<Parameter>>;

template <class Parameter, class Operand, class List>
auto bind(Operand& operand, List& list);

// The operands are for the function's parameters from `First` on. `Numbered` makes each an operand of its own
// in messages.
template <class Function, std::size_t First, bool Numbered, class List, std::size_t... Index,
          class... Operands>
auto bind_each(std::index_sequence<Index...> /*indices*/, [[maybe_unused]] List& list,
               Operands&... operands) {
  using nodes = children_of<decltype(detail::bind<parameter_of<Function, First + Index>>(operands, list))...>;
  // Braces evaluate from left to right.
  return nodes{{(Numbered ? list.begin(role::operand, int{First + Index + 1}) : void(),
                 detail::bind<parameter_of<Function, First + Index>>(operands, list))}...};
}

template <bool Numbered, class Function, class List, class... Operands>
auto bind_call(const Function& function, List& list, Operands&... operands) {
  auto nodes = bind_each<Function, 0, Numbered>(std::index_sequence_for<Operands...>{}, list, operands...);
  return applied<Function, decltype(nodes)>{function, nodes};
}

template <std::size_t Size>
constexpr bool only_reads_elements(const std::array<slot, Size>& slots) {
  for (const slot& form : slots) {
    if (form.is_written() || form.kind == slot_kind::span) return false;
  }
  return true;
}

template <class Parameter, class Function, class... Operands, class List>
auto bind_lazy(const lazy_call<Function, Operands...>& call, List& list) {
  const std::size_t first = list.size();
  auto node = std::apply(
      [&](const auto&... operands) { return bind_call<false>(call.function, list, operand_in(operands)...); },
      call.operands);
  list.settle(first);
  using value = taken_as<Parameter, value_of<decltype(node)>>;
  if constexpr (std::is_same_v<value, value_of<decltype(node)>>) {
    return node;
  } else {
    return conversion<value, decltype(node)>{node};
  }
}

template <class Leaf, class Operand, class List>
Leaf bind_leaf(Operand& operand, List& list) {
  list.add(operand, Leaf::slots[0]);
  return {};
}

template <class Value, class Operand, class List>
auto bind_updated(Operand& operand, List& list) {
  if constexpr (std::is_same_v<Operand, Value>) {
    list.add_variable(&operand, updated_leaf<Value, Value>::slots[0]);
    return updated_leaf<Value, Value>{};
  } else {
    return bind_leaf<updated_leaf<Value, element_of<Operand>>>(operand, list);
  }
}

template <class Span, class Operand, class List>
auto bind_span(Operand& operand, List& list) {
  return bind_leaf<span_leaf<Span>>(operand, list);
}

template <class Parameter, class Operand, class List>
auto bind(Operand& operand, List& list) {
  using plain = std::remove_const_t<Operand>;
  if constexpr (uniform<Operand&, Parameter>) {
    using value = taken_as<Parameter, std::decay_t<Operand>>;
    if constexpr (std::is_same_v<value, plain>) {
      return scalar_leaf<value, held<value>>{operand};
    } else {
      return scalar_leaf<value>{convert<value>(operand)};
    }
  } else if constexpr (is_std_span<std::remove_cvref_t<Parameter>>) {
    return bind_span<std::remove_cvref_t<Parameter>>(operand, list);
  } else if constexpr (is_updated<Parameter>) {
    return bind_updated<std::remove_cvref_t<Parameter>>(operand, list);
  } else if constexpr (is_a<plain, lazy_call>) {
    return bind_lazy<Parameter>(operand, list);
  } else if constexpr (is_bit_vector<plain>) {
    return bind_leaf<read_leaf<taken_as<Parameter, bool>, bool>>(operand, list);
  } else if constexpr (in_memory<Operand>) {
    using item = std::remove_const_t<element_of<Operand>>;
    return bind_leaf<read_leaf<taken_as<Parameter, item>, item>>(operand, list);
  } else {
    return bind_leaf<coordinate_leaf<taken_as<Parameter, std::int64_t>>>(operand, list);
  }
}

template <class Parameter, class Operand>
using node_for = decltype(detail::bind<Parameter>(std::declval<Operand&>(), std::declval<argument_list&>()));

// The type of one element of any operand.
template <class Operand>
using item_of = value_of<node_for<any_parameter, Operand>>;

// Gives an `output`, as a type.
template <class Value, class Target, class List>
auto bind_output(Target& target, List& list) {
  if constexpr (in_memory<Target> && !std::is_same_v<Target, Value>) {
    return bind_leaf<output<Value, element_of<Target>>>(target, list);
  } else {
    list.add_variable(&target, output<Value, Target>::slots[0]);
    return output<Value, Target>{};
  }
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
