// The arguments that the functions are tried on. They are made by integer arithmetic and exact scaling, so
// they are the same on every machine.
#pragma once

#include "functions.hpp"

#include <vector>

namespace ufunc::test {

// The three have one length. Those that a function does not take hold zeros.
template <class T>
struct arguments {
  std::vector<T> x;
  std::vector<T> y;
  std::vector<T> z;

  explicit arguments(std::size_t count = 0) : x(count), y(count), z(count) {}
  std::size_t size() const { return x.size(); }
  std::array<T, 3> operator[](std::size_t i) const { return {x[i], y[i], z[i]}; }
  void add(T first, T second = 0, T third = 0) {
    x.push_back(first);
    y.push_back(second);
    z.push_back(third);
  }
};

// Evenly spread over the function's typical range.
template <class T>
arguments<T> typical_arguments(const math_function& function, std::size_t count);

// Typical ones, ones of every size, and ones near the places where methods change or lose their digits. Seed
// 0 also has every combination of zeros, infinities, NaN, the ends of the ranges and a few small numbers.
template <class T>
arguments<T> hard_arguments(const math_function& function, std::size_t count, std::uint64_t seed = 0);

}  // namespace ufunc::test
