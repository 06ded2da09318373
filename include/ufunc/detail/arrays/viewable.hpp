// The methods that arrays, views and device spans share.
#pragma once

#include <ufunc/detail/arrays/element_access.hpp>
#include <ufunc/options.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {
template <class T>
class view;
}

namespace ufunc::inline UFUNC_DETAIL_ABI::detail {

// What may be copied as bytes, to a GPU too. Unlike trivially copyable types, these include std::pair.
template <class T>
concept element = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T> &&
                  alignof(T) <= max_alignment;

// The library's way into its own classes.
struct access {
  template <class Viewable>
  static decltype(auto) layout_of(const Viewable& array) {
    return array.layout();
  }
  template <class Vectorized>
  static const auto& function_of(const Vectorized& made) {
    return made.function_;
  }
  template <class Viewable>
  static Viewable adopt(layout array) {
    return Viewable(access{}, std::move(array));
  }
};

template <class From, class To>
using with_const_of = std::conditional_t<std::is_const_v<From>, const To, To>;

template <class Whole, class Member>
std::int64_t offset_of(Member Whole::* member) {
  // The Itanium ABI keeps a pointer to a data member as its offset.
  return __builtin_bit_cast(std::ptrdiff_t, member);
}

// `Mutable` and `Constant` are the elements of the views that a mutable and a constant object give.
template <class Derived, class Mutable, class Constant>
class viewable {
 public:
  using value_type = std::remove_const_t<Mutable>;

  template <std::integral... Indices>
  value_type item(Indices... indices) const {
    const std::array<std::int64_t, sizeof...(Indices)> given{to_int64(indices)...};
    const layout& array = own();
    if (!is_inside_function()) return read_item<value_type>(array, given);
    const std::int64_t offset = element_offset(array, given);
    return *reinterpret_cast<const value_type*>(data_of(array, sizeof(Mutable), reach::anywhere) + offset);
  }
  std::vector<value_type> to_vector(stream_option stream = {}) const {
    return read_all<value_type>(own(), stream.handle());
  }
  ufunc::place place() const { return own().where(); }

  view<Mutable> reshape(const shape& extents) { return as_view(reshaped(own(), extents)); }
  view<Constant> reshape(const shape& extents) const { return as_view(reshaped(own(), extents)); }
  view<Mutable> transpose() { return as_view(transposed(own())); }
  view<Constant> transpose() const { return as_view(transposed(own())); }
  view<Mutable> transpose(const shape& axes) { return as_view(transposed(own(), axes)); }
  view<Constant> transpose(const shape& axes) const { return as_view(transposed(own(), axes)); }
  view<Mutable> slice(std::int64_t axis, std::int64_t start, std::int64_t stop = end, std::int64_t step = 1) {
    return as_view(sliced(own(), axis, start, stop, step));
  }
  view<Constant> slice(std::int64_t axis, std::int64_t start, std::int64_t stop = end,
                       std::int64_t step = 1) const {
    return as_view(sliced(own(), axis, start, stop, step));
  }
  view<Mutable> select(std::int64_t axis, std::int64_t index) {
    return as_view(selected(own(), axis, index));
  }
  view<Constant> select(std::int64_t axis, std::int64_t index) const {
    return as_view(selected(own(), axis, index));
  }
  view<Mutable> flip(std::int64_t axis) { return as_view(flipped(own(), axis)); }
  view<Constant> flip(std::int64_t axis) const { return as_view(flipped(own(), axis)); }
  view<Mutable> broadcast_to(const shape& extents) { return as_view(broadcasted(own(), extents)); }
  view<Constant> broadcast_to(const shape& extents) const { return as_view(broadcasted(own(), extents)); }

  // A member that is a C array adds its axes.
  template <class Member, class Whole>
  auto field(Member Whole::* member) {
    return field_as<Mutable, Member>(member);
  }
  template <class Member, class Whole>
  auto field(Member Whole::* member) const {
    return field_as<Constant, Member>(member);
  }

 private:
  decltype(auto) own() const { return access::layout_of(static_cast<const Derived&>(*this)); }
  view<Mutable> as_view(layout array) { return access::adopt<view<Mutable>>(std::move(array)); }
  view<Constant> as_view(layout array) const { return access::adopt<view<Constant>>(std::move(array)); }

  template <class Element, class Member>
  static auto with_member_axes(layout array) {
    if constexpr (std::is_array_v<Member>) {
      array.extents.push_back(std::extent_v<Member>);
      array.stride_bytes[array.rank() - 1] = sizeof(std::remove_extent_t<Member>);
      return with_member_axes<Element, std::remove_extent_t<Member>>(std::move(array));
    } else {
      return access::adopt<view<with_const_of<Element, Member>>>(std::move(array));
    }
  }

  template <class Element, class Member, class Whole = value_type>
  auto field_as(std::type_identity_t<Member Whole::*> member) const {
    layout array = own();
    array.data = offset_by(array.data, offset_of(member));
    return with_member_axes<Element, Member>(std::move(array));
  }
};

// A viewable that keeps a layout.
template <class Derived, class Mutable, class Constant>
class strided : public viewable<Derived, Mutable, Constant> {
 public:
  const ufunc::shape& shape() const& { return layout_.extents; }
  ufunc::shape shape() const&& { return layout_.extents; }
  std::size_t size() const { return static_cast<std::size_t>(element_count(layout_.extents)); }
  // The address of the first element, wherever that is.
  Mutable* data() { return reinterpret_cast<Mutable*>(data_of(layout_, sizeof(Mutable), reach::anywhere)); }
  Constant* data() const {
    return reinterpret_cast<Constant*>(data_of(layout_, sizeof(Mutable), reach::anywhere));
  }
  ufunc::shape stride_bytes() const { return std::span(layout_.stride_bytes.data(), layout_.rank()); }

  // One element of a host array, or inside a function of any array. The indices are checked, and negative
  // ones count from the end.
  template <std::integral... Indices>
  Mutable& operator()(Indices... indices) {
    return *reinterpret_cast<Mutable*>(host_address(indices...));
  }
  template <std::integral... Indices>
  Constant& operator()(Indices... indices) const {
    return *reinterpret_cast<Constant*>(host_address(indices...));
  }

 protected:
  explicit strided(detail::layout array) : layout_(std::move(array)) {}
  const detail::layout& layout() const { return layout_; }
  std::byte* host_data() const { return data_of(layout_, sizeof(Mutable), reach::host); }

  detail::layout layout_;

 private:
  friend access;

  template <class... Indices>
  std::byte* host_address(Indices... indices) const {
    std::byte* const first = host_data();
    return first +
           element_offset(layout_, std::array<std::int64_t, sizeof...(Indices)>{to_int64(indices)...});
  }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI::detail
