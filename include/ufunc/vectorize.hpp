// Makes a ufunc of a scalar function, and the ready-made ufuncs.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/mistakes/in_calls.hpp>

#include <initializer_list>

namespace ufunc::inline UFUNC_DETAIL_ABI {
inline namespace UFUNC_DETAIL_MODE {

template <class Function>
class vectorized {
  template <detail::family Kind>
  using fold_check = detail::fold_check<Kind, Function>;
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
    using mistake = detail::mistake_in_arguments<detail::map_check<Function>, Arguments...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::split_options(
          [this](const auto& operands, auto&... options) {
            return detail::map_with(detail::read_options(options...), function_, operands, options...);
          },
          arguments...);
    } else {
      return mistake{};
    }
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
    using mistake =
        detail::mistake_in_method<detail::map_check<Function>, detail::operands_are<Left, Right>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::outer_call(function_, left, right, options...);
    } else {
      return mistake{};
    }
  }

  // Folds in row-major order: to a value, or with `axis` or `keepdims` to an array.
  template <class Operand, class... Options>
  auto reduce(Operand&& operand, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::reduce>,
                                              detail::operands_are<Operand>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::reduce_call(function_, operand, options...);
    } else {
      return mistake{};
    }
  }

  // The running fold along `axis`, by default 0.
  template <class Operand, class... Options>
  auto accumulate(Operand&& operand, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::scan>, detail::operands_are<Operand>,
                                              Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::fold_call<detail::family::scan>(function_, operand, {}, options...);
    } else {
      return mistake{};
    }
  }

  // One fold for each of the n segments that n + 1 rising offsets bound, along `axis`, by default 0.
  template <class Operand, class Offsets = integers, class... Options>
  auto reduce_segments(Operand&& operand, Offsets&& offsets, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::segments>,
                                              detail::operands_are<Operand, Offsets>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::segments_call(function_, operand, offsets, false, options...);
    } else {
      return mistake{};
    }
  }

  // As NumPy's: from each start to the next, or just its own element if the next is no later.
  template <class Operand, class Starts = integers, class... Options>
  auto reduceat(Operand&& operand, Starts&& starts, Options&&... options) const {
    using mistake = detail::mistake_in_method<fold_check<detail::family::segments>,
                                              detail::operands_are<Operand, Starts>, Options...>;
    if constexpr (std::is_void_v<mistake>) {
      return detail::segments_call(function_, operand, starts, true, options...);
    } else {
      return mistake{};
    }
  }

  // target[index] = f(target[index], values...) on the first axis, for every index, repeats included.
  template <class Target, class Indices = integers, class... Arguments>
  void at(Target&& target, Indices&& indices, Arguments&&... arguments) const {
    using mistake = detail::mistake_in_arguments<
        detail::scatter_check<Function, std::remove_reference_t<Target>, std::remove_reference_t<Indices>>,
        Arguments...>;
    if constexpr (std::is_void_v<mistake>) {
      detail::split_options(
          [&](const auto& values, auto&... options) {
            detail::scatter_call(function_, target, indices, values, options...);
          },
          arguments...);
    } else {
      static_cast<void>(mistake{});
    }
  }

 private:
  friend detail::access;
  [[no_unique_address]] Function function_{};
};

template <class Callable, class... Tags>
constexpr auto vectorize(Callable callable, Tags... /*tags*/) {
  using mistake = detail::mistake_in<decltype(detail::check_vectorize<Callable, Tags...>())>;
  if constexpr (std::is_void_v<mistake>) {
    constexpr bool is_fast = detail::has_tag<detail::fast_math_option, Tags...>;
    constexpr bool is_reproducible = detail::has_tag<detail::reproducible_option, Tags...>;
    auto function =
        detail::wrapped_if<is_fast, detail::fast>(detail::wrapped_if<is_reproducible, detail::with_same_bits>(
            detail::wrapped_if<detail::has_tag<detail::no_simd_option, Tags...>, detail::without_simd>(
                std::move(callable))));
    auto whole =
        detail::wrapped_if<detail::has_tag<detail::associative_option, Tags...>, detail::regroupable>(
            detail::wrapped_if<detail::has_tag<detail::frozen_option, Tags...>, detail::frozen_function>(
                std::move(function)));
    return vectorized<decltype(whole)>(std::move(whole));
  } else {
    return mistake{};
  }
}

template <auto Function, class... Tags>
constexpr auto vectorize(Tags... tags) {
  using mistake =
      detail::mistake_in<decltype(detail::check_vectorize_constant<decltype(Function), Tags...>())>;
  if constexpr (std::is_void_v<mistake>) {
    return vectorize(detail::function_constant<Function>{}, tags...);
  } else {
    return mistake{};
  }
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
  using mistake = detail::mistake_in_method<detail::locate_check, detail::operands_are<Operand>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::locate_extreme<false>(operand, options...);
  } else {
    return mistake{};
  }
}

template <class Operand, class... Options>
auto argmax(Operand&& operand, Options&&... options) {
  using mistake = detail::mistake_in_method<detail::locate_check, detail::operands_are<Operand>, Options...>;
  if constexpr (std::is_void_v<mistake>) {
    return detail::locate_extreme<true>(operand, options...);
  } else {
    return mistake{};
  }
}

}  // namespace UFUNC_DETAIL_MODE
}  // namespace ufunc::inline UFUNC_DETAIL_ABI
