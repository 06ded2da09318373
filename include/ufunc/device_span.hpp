// A 1-D array in GPU memory that someone else owns.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

#include <ufunc/view.hpp>

namespace ufunc::inline UFUNC_DETAIL_ABI {

// As an operand it is used where it lies. Captured by a function, it is a table for the kernel to read.
template <class T>
class device_span : public detail::viewable<device_span<T>, T, T> {
 public:
  constexpr device_span() = default;
  constexpr device_span(T* data, std::size_t size) : data_(data), size_(size) {}
  template <class Mutable>
    requires std::is_same_v<const Mutable, T>
  constexpr device_span(device_span<Mutable> other) : data_(other.data()), size_(other.size()) {}

  ufunc::shape shape() const { return {size_}; }
  constexpr std::size_t size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr T* data() const { return data_; }

  // For use inside a function only: the host cannot read GPU memory.
  constexpr T& operator[](std::size_t index) const { return data_[index]; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }

 private:
  friend detail::access;

  detail::layout layout() const {
    if (data_ == nullptr && size_ > 0)
      detail::fail<error>("device_span: the pointer to ", size_, " items is null");
    detail::checked_size("device_span", shape(), sizeof(T));
    detail::layout array = detail::row_major(data_, shape(), sizeof(T));
    array.device = detail::device_of_span(data_);
    return array;
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ufunc::inline UFUNC_DETAIL_ABI
