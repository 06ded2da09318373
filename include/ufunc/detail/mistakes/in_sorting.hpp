// The first mistake, or void, for the filters and the sorts. in_operands.hpp says what a check is.
#pragma once

#include <ufunc/detail/mistakes/in_calls.hpp>
#include <ufunc/detail/typed/compress.hpp>
#include <ufunc/detail/typed/sort.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

struct compress_check {
  template <class Mask, class... Operand, class... Options>
  static auto of(type_list<Mask, Operand...> /*operands*/, type_list<Options...> /*options*/) {
    using in_arguments = first_of<checked_options<compress_options, Options...>,
                                  decltype(check_operand<mistake::mask, any_parameter, Mask>()),
                                  decltype(check_model<Operand>())...>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (!sortable<item_of<Mask>>) {
      return first_of<decltype(check_meant_as_array<mistake::mask, std::remove_const_t<Mask>>()),
                      mistake::not_a_filter<item_of<Mask>>*>{};
    }
  }
};

struct sort_check {
  template <class Operand, class... Options>
  static auto of(type_list<Operand> /*operands*/, type_list<Options...> /*options*/) {
    using in_arguments =
        first_of<checked_options<sort_options, Options...>, decltype(check_model<Operand>())>;
    if constexpr (!std::is_void_v<in_arguments>) {
      return in_arguments{};
    } else if constexpr (!sortable<item_of<Operand>>) {
      return first_of<decltype(check_meant_as_array<mistake::operand<1>, std::remove_const_t<Operand>>()),
                      mistake::not_sortable<item_of<Operand>>*>{};
    }
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
