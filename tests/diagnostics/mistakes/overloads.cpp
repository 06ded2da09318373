#include "given.hpp"

#include <cmath>
#include <iostream>

using ufunc::stream;

template <class T>
T twice(T x) {
  return x + x;
}

void overloads(ufunc::array<float>& a) {
  ufunc::vectorize<std::sin>();                    // error: call an overloaded function
  ufunc::vectorize<twice>();                       // error: or a template from a lambda
  ufunc::vectorize(std::cos);                      // error: call an overloaded function
  of_int({1, 2, 3});                               // error: write std::array{1, 2, 3}
  ufunc::add.at(ints);                             // error: f.at(target, indices, values)
  ufunc::add.reduceat(ints, {0.5, 1.5}, {});       // error: an array of integers
  ufunc::zeros({2, 3});                            // error: ufunc::zeros<float>({2, 3}
  ufunc::empty<float>(2, 3);                       // error: a shape of integers
  ufunc::full(1.5, {2, 3});                        // error: ufunc::full({2, 3}
  ufunc::arange(0.0, 1.0);                         // error: slice ufunc::iota(n) or apply a function
  ufunc::zeros_like(linked);                       // error: a contiguous container
  ufunc::to(floats, ufunc::gpu);                   // error: the place comes first
  of_int(ints, ufunc::on(0));                      // error: ufunc::gpu(n)
  ufunc::add.reduce(a, ufunc::axis(1.0));          // error: axes are integers
  ufunc::where(ints, 1, 2);                        // error: give one mask
  const ufunc::view of_list(linked);               // error: for a contiguous one
  const ufunc::view no_shape(pointer);             // error: ufunc::view(pointer, {extents})
  const ufunc::view<float> writable = constants;   // error: a view<const T> if they are constant
  const ufunc::array<float> sized(3);              // error: ufunc::zeros<T>(shape)
  const ufunc::array<double> wider = a;            // error: ufunc::cast<T>
  const ufunc::function<int(int)> raw = same_int;  // error: holds a ufunc
  a.item(0.5);                                     // error: indices are integers
  a.reshape(2, 3);                                 // error: a.reshape({2, 3})
  a.slice(1);                                      // error: a.slice(axis, start
  a.select(1);                                     // error: a.select(axis, index)
  a.field(0);                                      // error: write a.field(&T::member)
  ufunc::iota(0, 9);                               // error: slice the result for another start
  ufunc::stream(0.5);                              // error: give a cudaStream_t
  stream(0.5);                                     // error: give a cudaStream_t
  ufunc::device_span<float>(pointer, pointer, 3);  // error: ufunc::device_span<T>(pointer, n)
  a = a + a;                                       // error: write ufunc::add(a, b)
  std::cout << a;                                  // error: include <ufunc/format.hpp>
}
