// A call that has not been made: its result is computed inside the kernel that uses it.
#pragma once

#include <ufunc/array.hpp>
#include <ufunc/coordinates.hpp>
#include <ufunc/detail/typed/signature.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// What a lazy call owns and would be costly to copy, so that the call itself is cheap to copy.
template <class T>
struct shared_operand {
  template <class Given>
    requires std::is_same_v<std::remove_cvref_t<Given>, T>
  explicit shared_operand(Given&& given) : value(std::make_shared<const T>(std::forward<Given>(given))) {}
  std::shared_ptr<const T> value;
};

template <class Kept>
const auto& operand_in(const Kept& kept) {
  if constexpr (is_a<Kept, shared_operand>) {
    return *kept.value;
  } else {
    return kept;
  }
}

// Each of Operands is a value that it owns, a shared_operand or a constant reference.
template <class Function, class... Operands>
struct lazy_call {
  Function function;
  std::tuple<Operands...> operands;
};

// Specialised as true for a lazy call that may do with fewer slots, if some of its arrays are the same.
// `use_narrowest_form(call, place, use)` then gives `use` a lazy call with the same value.
template <class Operand>
inline constexpr bool has_narrow_forms = false;

template <class T>
inline constexpr bool is_bit_vector = false;
template <class Allocator>
inline constexpr bool is_bit_vector<std::vector<bool, Allocator>> = true;

// Anything with a shape.
template <class Operand, class Plain = std::remove_cvref_t<Operand>>
concept shaped =
    in_memory<Operand> || is_bit_vector<Plain> || is_a<Plain, lazy_call> || std::is_same_v<Plain, counting>;

template <class Operand, class Plain = std::remove_cvref_t<Operand>>
concept varying =
    shaped<Operand> || std::is_same_v<Plain, index_operand> || std::is_same_v<Plain, fold_position>;

// The same for every element.
template <class Operand, class Parameter, class Value = std::remove_cvref_t<Parameter>>
concept uniform = !is_updated<Parameter> && !is_std_span<Value> &&
                  (std::is_same_v<std::remove_cvref_t<Operand>, Value> || !varying<Operand>);

template <class Plain>
concept cheap_to_copy = std::is_trivially_copy_constructible_v<Plain> || is_a<Plain, view> ||
                        is_a<Plain, lazy_call> || std::is_same_v<Plain, counting>;

// A lazy call borrows the containers that have a name, and owns everything else.
template <class Operand, class Parameter, class Plain = std::remove_cvref_t<Operand>>
concept borrowed_by_lazy =
    std::is_lvalue_reference_v<Operand> && !uniform<Operand, Parameter> && shaped<Operand> &&
    !is_a<Plain, view> && !is_std_span<Plain> && !is_a<Plain, lazy_call> &&
    !std::is_same_v<Plain, counting> && !(own_array<Plain> && std::is_trivially_copyable_v<Plain>);

template <class Operand, class Parameter, class Plain = std::remove_cvref_t<Operand>>
using kept_by_lazy =
    std::conditional_t<borrowed_by_lazy<Operand, Parameter>, const Plain&,
                       std::conditional_t<cheap_to_copy<Plain>, Plain, shared_operand<Plain>>>;

template <class Function, class... Operands>
auto make_lazy(const Function& function, Operands&&... operands) {
  return [&]<std::size_t... Index>(std::index_sequence<Index...>) {
    using lazy = lazy_call<Function, kept_by_lazy<Operands, parameter_of<Function, Index>>...>;
    return lazy{function, decltype(lazy::operands)(std::forward<Operands>(operands)...)};
  }(std::index_sequence_for<Operands...>{});
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
