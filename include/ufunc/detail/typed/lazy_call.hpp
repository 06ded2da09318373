// A call that has not been made: its result is computed inside the kernel that uses it.
#pragma once

#include <ufunc/array.hpp>
#include <ufunc/coordinates.hpp>
#include <ufunc/detail/typed/signature.hpp>

namespace ufunc::detail {

// Each of Operands is a value that it owns, or a constant reference.
template <class Function, class... Operands>
struct lazy_call {
  Function function;
  std::tuple<Operands...> operands;
};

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

// Containers and other lazy calls are borrowed if they have a name; all else is cheap to copy.
template <class Operand, class Parameter, class Plain = std::remove_cvref_t<Operand>>
using kept_by_lazy = std::conditional_t<std::is_lvalue_reference_v<Operand> && !uniform<Operand, Parameter> &&
                                            shaped<Operand> && !is_a<Plain, view> && !is_std_span<Plain> &&
                                            !std::is_same_v<Plain, counting> &&
                                            !(own_array<Plain> && std::is_trivially_copyable_v<Plain>),
                                        const Plain&, Plain>;

}  // namespace ufunc::detail
