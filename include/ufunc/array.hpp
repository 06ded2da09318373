// An N-D, row-major array that owns its elements, on the host or a GPU.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/view.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// Copies are deep and stay in the same place. An array that has been moved from is empty.
template <class T>
class array : public detail::strided<array<T>, T, const T> {
  static_assert(detail::element<T> && !std::is_const_v<T>,
                "ufunc: elements must be trivial to copy-construct and to destroy");
  using base = detail::strided<array<T>, T, const T>;

 public:
  using iterator = T*;
  using const_iterator = const T*;

  array() : base(nothing()) {}
  array(detail::access /*key*/, detail::layout owned) : base(std::move(owned)) {}
  array(const array& other)
      : base(detail::copied_to(other.layout_, sizeof(T), other.layout_.device, nullptr)) {
    this->layout_.portable = other.layout_.portable;
  }
  array(array&& other) noexcept : base(std::exchange(other.layout_, nothing())) {}
  array& operator=(array other) noexcept {
    std::swap(this->layout_, other.layout_);
    return *this;
  }
  ~array() = default;

  bool empty() const { return this->size() == 0; }

  // A host array is a contiguous range, and inside a function any array is. Otherwise these throw an error
  // that names to_vector().
  T* begin() { return reinterpret_cast<T*>(this->host_data()); }
  const T* begin() const { return reinterpret_cast<const T*>(this->host_data()); }
  T* end() { return begin() + this->size(); }
  const T* end() const { return begin() + this->size(); }
  // By row-major position, unchecked.
  T& operator[](std::size_t position) { return begin()[position]; }
  const T& operator[](std::size_t position) const { return begin()[position]; }

 private:
  static detail::layout nothing() { return detail::row_major(nullptr, {0}, sizeof(T)); }
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
