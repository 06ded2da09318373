// An N-D window on memory that something else owns, on the host or a GPU.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/detail/arrays/adaptor.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// Copies are shallow, and a constant view can still write its elements. A view of an array keeps the array's
// storage alive.
template <class T>
class view : public detail::strided<view<T>, T, T> {
  static_assert(detail::element<std::remove_const_t<T>>,
                "ufunc: elements must be trivial to copy-construct and to destroy");
  using base = detail::strided<view<T>, T, T>;

 public:
  view() : base(detail::row_major(nullptr, {0}, sizeof(T))) {}

  // The pointer may be to host, GPU or managed memory. Strides count elements, and may be zero or negative.
  view(T* data, const ufunc::shape& extents)
      : base(detail::described_layout(data, extents, nullptr, sizeof(T))) {}
  view(T* data, const ufunc::shape& extents, const ufunc::shape& strides)
      : base(detail::described_layout(data, extents, &strides, sizeof(T))) {}

  // Implicit, so that a function which takes a view takes any container.
  template <detail::viewable_as<T> Container>
    requires(!std::is_same_v<std::remove_cvref_t<Container>, view> && !detail::owns_elements<Container>)
  view(Container&& array) : base(detail::layout_of(array)) {}
  template <detail::viewable_as<T> Container>
    requires detail::owns_elements<Container>
  view(Container&& array UFUNC_DETAIL_BORROWED) : base(detail::layout_of(array)) {}

  view(detail::access /*key*/, detail::layout array) : base(std::move(array)) {}

  // By row-major position, unchecked. It reads a view of the host's memory, or inside a function any view.
  T& operator[](std::size_t position) const {
    return *reinterpret_cast<T*>(this->host_data() +
                                 detail::position_offset(this->layout_, static_cast<std::int64_t>(position)));
  }
};

template <detail::in_memory Container>
view(Container&&) -> view<detail::element_of<Container>>;

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
