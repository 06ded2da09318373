// Makes a ufunc of a scalar function, and the ready-made ufuncs.
#pragma once

#include <ufunc/detail/typed/fold.hpp>
#include <ufunc/detail/typed/scatter.hpp>
#include <ufunc/detail/typed/tags.hpp>

#include <initializer_list>

namespace ufunc {
inline namespace UFUNC_DETAIL_MODE {

template <class Function>
class vectorized {
  static_assert(!detail::signature<Function>::mutates,
                "ufunc: the function may run on many threads at once, so it must not change itself: remove "
                "`mutable`, or make operator() const");
  using integers = std::initializer_list<std::int64_t>;
  template <std::size_t Index, class... Operands>
  static constexpr bool is_borrowed =
      detail::operand_count<Operands...> == sizeof...(Operands) &&
      detail::borrowed_by_lazy<std::tuple_element_t<Index, std::tuple<Operands..., int, int>>,
                               detail::parameter_of<Function, Index>>;

 public:
  constexpr vectorized() = default;
  constexpr explicit vectorized(Function function) : function_(std::move(function)) {}

  // f(operands..., options...): broadcasts, and returns the result unless `out` is given.
  template <class... Arguments>
  auto operator()(Arguments&&... arguments) const {
    return detail::split_options(
        [this](const auto& operands, auto&... options) {
          return detail::map_with(detail::read_options<detail::map_options>(options...), function_, operands,
                                  options...);
        },
        arguments...);
  }

  // An operand that is computed inside the kernel that uses it. It borrows named containers, and owns the
  // function and all other operands.
  template <class... Operands>
  auto lazy(Operands&&... operands) const {
    static_assert(detail::operand_count<Operands...> == sizeof...(Operands),
                  "ufunc: lazy takes no options; give them to the call that uses it");
    return detail::make_lazy(function_, std::forward<Operands>(operands)...);
  }

  // The same. Only a parameter outside a pack can be marked as borrowed, for the compiler's warning.
  template <class First, class... Rest>
    requires is_borrowed<0, First, Rest...> && (!is_borrowed<1, First, Rest...>)
  auto lazy(First&& first UFUNC_DETAIL_BORROWED, Rest&&... rest) const {
    return detail::make_lazy(function_, first, std::forward<Rest>(rest)...);
  }
  template <class First, class Second, class... Rest>
    requires(!is_borrowed<0, First, Second, Rest...>) && is_borrowed<1, First, Second, Rest...>
  auto lazy(First&& first, Second&& second UFUNC_DETAIL_BORROWED, Rest&&... rest) const {
    return detail::make_lazy(function_, std::forward<First>(first), second, std::forward<Rest>(rest)...);
  }
  template <class First, class Second, class... Rest>
    requires is_borrowed<0, First, Second, Rest...> && is_borrowed<1, First, Second, Rest...>
  auto lazy(First&& first UFUNC_DETAIL_BORROWED, Second&& second UFUNC_DETAIL_BORROWED,
            Rest&&... rest) const {
    return detail::make_lazy(function_, first, second, std::forward<Rest>(rest)...);
  }

  // Every pair; the shape is that of `left` and then that of `right`.
  template <class Left, class Right, class... Options>
  auto outer(Left&& left, Right&& right, Options&&... options) const {
    return detail::outer_call(function_, left, right, options...);
  }

  // Folds in row-major order: to a value, or with `axis` or `keepdims` to an array.
  template <class Operand, class... Options>
  auto reduce(Operand&& operand, Options&&... options) const {
    return detail::fold_call<detail::family::reduce>(function_, operand, {}, options...);
  }

  // The running fold along `axis`, by default 0.
  template <class Operand, class... Options>
  auto accumulate(Operand&& operand, Options&&... options) const {
    return detail::fold_call<detail::family::scan>(function_, operand, {}, options...);
  }

  // One fold for each of the n segments that n + 1 rising offsets bound, along `axis`, by default 0.
  template <class Operand, class Offsets = integers, class... Options>
  auto reduce_segments(Operand&& operand, Offsets&& offsets, Options&&... options) const {
    return detail::segments_call(function_, operand, offsets, false, options...);
  }

  // As NumPy's: from each start to the next, or just its own element if the next is no later.
  template <class Operand, class Starts = integers, class... Options>
  auto reduceat(Operand&& operand, Starts&& starts, Options&&... options) const {
    return detail::segments_call(function_, operand, starts, true, options...);
  }

  // target[index] = f(target[index], values...) on the first axis, for every index, repeats included.
  template <class Target, class Indices = integers, class... Arguments>
  void at(Target&& target, Indices&& indices, Arguments&&... arguments) const {
    detail::split_options(
        [&](const auto& values, auto&... options) {
          detail::scatter_call(function_, target, indices, values, options...);
        },
        arguments...);
  }

 private:
  friend detail::access;
  [[no_unique_address]] Function function_{};
};

template <class Callable, class... Tags>
constexpr auto vectorize(Callable callable, Tags... /*tags*/) {
  static_assert(
      std::is_class_v<Callable>,
      "ufunc: a function pointer hides the function from the compiler; write ufunc::vectorize<name>()");
  static_assert((detail::tag<Tags> && ...),
                "ufunc: only the tags fast_math, frozen, no_simd and reproducible may follow the function; "
                "give options such as `on` to the call");
  constexpr bool is_fast = detail::has_tag<detail::fast_math_option, Tags...>;
  constexpr bool is_reproducible = detail::has_tag<detail::reproducible_option, Tags...>;
  static_assert(
      !is_fast || !is_reproducible,
      "ufunc: fast_math gives other bits on each side, so it cannot be reproducible; drop one of the two");
  auto function =
      detail::wrapped_if<is_fast, detail::fast>(detail::wrapped_if<is_reproducible, detail::with_same_bits>(
          detail::wrapped_if<detail::has_tag<detail::no_simd_option, Tags...>, detail::without_simd>(
              std::move(callable))));
  if constexpr (detail::has_tag<detail::frozen_option, Tags...>) {
    return vectorized(detail::frozen_function<decltype(function)>(std::move(function)));
  } else {
    return vectorized<decltype(function)>(std::move(function));
  }
}

template <auto Function, class... Tags>
constexpr auto vectorize(Tags... tags) {
  return vectorize(detail::function_constant<Function>{}, tags...);
}

// In a fold, these two widen integers to 64 bits.
inline constexpr vectorized<detail::add_function> add{};
inline constexpr vectorized<detail::multiply_function> multiply{};
// These two pass NaN on.
inline constexpr vectorized<detail::extreme_function<false>> minimum{};
inline constexpr vectorized<detail::extreme_function<true>> maximum{};
inline constexpr vectorized<detail::copy_function> copy{};
template <class T>
inline constexpr vectorized<detail::cast_function<T>> cast{};

// The row-major position, among the folded axes, of the first least element or the first NaN.
template <class Operand, class... Options>
auto argmin(Operand&& operand, Options&&... options) {
  return detail::locate_extreme<false>(operand, options...);
}

template <class Operand, class... Options>
auto argmax(Operand&& operand, Options&&... options) {
  return detail::locate_extreme<true>(operand, options...);
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc
