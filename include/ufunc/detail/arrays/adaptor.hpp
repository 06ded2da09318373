// Finds the layout and the element type of anything that holds an array in memory.
#pragma once

#include <ufunc/detail/arrays/viewable.hpp>

// On a parameter that the result refers to. Clang then warns if the result outlives the argument.
#if __has_cpp_attribute(clang::lifetimebound)
#define UFUNC_DETAIL_BORROWED [[clang::lifetimebound]]
#else
#define UFUNC_DETAIL_BORROWED
#endif

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// Optional headers specialise this for other libraries' arrays, with
//   static view<Element> view_of(Container&), for a mutable and a constant container, and
//   static constexpr bool owns_elements, if they may end with the container.
template <class Container>
struct adaptor {};

template <class Container>
concept adapted = requires(Container& array) { adaptor<std::remove_cvref_t<Container>>::view_of(array); };

template <class Derived, class Mutable, class Constant>
Mutable* element_pointer(viewable<Derived, Mutable, Constant>&);
template <class Derived, class Mutable, class Constant>
Constant* element_pointer(const viewable<Derived, Mutable, Constant>&);

template <class Container>
concept own_array = requires(Container& array) { detail::element_pointer(array); };

template <class Container>
concept host_range =
    !own_array<Container> && !adapted<Container> && requires(Container& range) { std::span(range); };

template <class Container>
concept in_memory = own_array<Container> || adapted<Container> || host_range<Container>;

template <in_memory Container>
auto* element_pointer_of(Container& array) {
  if constexpr (own_array<Container>) {
    return decltype(detail::element_pointer(array)){};
  } else if constexpr (adapted<Container>) {
    return decltype(adaptor<std::remove_cvref_t<Container>>::view_of(array).data()){};
  } else {
    return decltype(std::span(array).data()){};
  }
}

// Constant if the container's elements are.
template <in_memory Container>
using element_of = std::remove_pointer_t<decltype(detail::element_pointer_of(std::declval<Container&>()))>;

template <class Container, class T>
concept viewable_as = in_memory<Container> && (std::is_same_v<element_of<Container>, T> ||
                                               std::is_same_v<const element_of<Container>, T>);

// Whether the elements end with the container. A span is told from a container by letting a constant one
// write them; a type that holds them within itself has no destructor, and so is known only if it is an array.
template <class Container, class Plain = std::remove_cvref_t<Container>>
concept owns_elements = (adapted<Container> && adaptor<Plain>::owns_elements) ||
                        (host_range<Container> && !std::ranges::enable_borrowed_range<Plain> &&
                         (std::is_array_v<Plain> || requires { std::tuple_size<Plain>::value; } ||
                          (!std::is_trivially_destructible_v<Plain> &&
                           std::is_const_v<element_of<const Plain>> && !std::is_const_v<element_of<Plain>>)));

template <in_memory Container>
decltype(auto) layout_of(Container& array) {
  if constexpr (own_array<Container>) {
    return access::layout_of(array);
  } else if constexpr (adapted<Container>) {
    return layout(access::layout_of(adaptor<std::remove_cvref_t<Container>>::view_of(array)));
  } else {
    const std::span items(array);
    layout borrowed = row_major(items.data(), {items.size()}, sizeof(element_of<Container>));
    if constexpr (!owns_elements<Container>) borrowed.device = device_of_borrowed(items.data());
    return borrowed;
  }
}

// Memory that the caller describes. `strides` count elements; without them it is row-major.
inline layout described_layout(const void* data, const shape& extents, const shape* strides,
                               std::size_t item_bytes) {
  const std::int64_t count = checked_size("view", extents, strides == nullptr ? item_bytes : 1);
  if (data == nullptr && count > 0)
    fail<error>("view: the pointer to an array of shape ", extents, " is null");
  layout array = row_major(data, extents, strides == nullptr ? item_bytes : 0);
  if (strides != nullptr && strides->size() != extents.size()) {
    fail<shape_error>("view: shape ", extents, " needs ", extents.size(), " strides, not ", *strides);
  }
  // Bounding the reach here lets all later arithmetic on offsets go unchecked.
  constexpr std::int64_t max_reach = std::int64_t{1} << 60;
  std::int64_t reach = 0;
  for (std::size_t axis = 0; strides != nullptr && axis < extents.size(); ++axis) {
    if (extents[axis] <= 1) continue;
    std::int64_t& stride = array.stride_bytes[axis];
    std::int64_t span = 0;
    if (__builtin_mul_overflow((*strides)[axis], item_bytes, &stride) ||
        __builtin_mul_overflow(stride, extents[axis], &span) || span < -max_reach || span > max_reach ||
        (reach += magnitude(span)) > max_reach) {
      fail<shape_error>("view: shape ", extents, " with strides ", *strides, " reaches beyond any memory");
    }
  }
  array.device = device_of(data);
  return array;
}

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
