// Mistakes with the operators and functions of math.hpp.
#include "given.hpp"

#include <ufunc/math.hpp>

#include <complex>
#include <iostream>

using complex_array = ufunc::array<std::complex<float>>;

void notation(ufunc::array<bool>& mask, ufunc::array<int>& n, ufunc::array<float>& x, complex_array& z) {
  ufunc::copy(mask - mask);         // error: masks cannot be subtracted
  ufunc::copy(-mask);               // error: a mask has no negative
  ufunc::copy(z % z);               // error: complex numbers have no remainder
  ufunc::copy(x & x);               // error: needs masks, or integers
  ufunc::copy(~x);                  // error: ~ needs a mask or integers
  ufunc::copy(x << n);              // error: << and >> need integers
  ufunc::copy(z < z);               // error: complex numbers have no order
  ufunc::copy(ufunc::ldexp(x, x));  // error: the exponent of ldexp
  n /= n;                           // error: this assignment is of a higher kind
}

void numpys_habits(ufunc::array<int>& n, ufunc::array<float>& x, ufunc::view<float> part) {
  x[x > 0];                                      // error: ufunc::compress(mask, a) or
  part[n];                                       // error: ufunc::take(a, indices) to read
  const std::vector<float> sums = of_two(x, x);  // error: a.to_vector() gives a copy
  const ufunc::array<float> twice = x * 2;       // error: with ufunc::copy(expression)
  (x * 2)(0);                                    // error: has no elements or members
  (x * 2)[0];                                    // error: with ufunc::copy(expression)
  of_int.lazy(n).to_vector();                    // error: with ufunc::copy(expression)
  std::cout << x * 2;                            // error: with ufunc::copy(expression)
  for (const float next : x * 2) (void)next;     // error: with ufunc::copy(expression)
  for (const float next : part) (void)next;      // error: the copy that to_vector() gives
  (x * 2).sum();                                 // error: into one value with ufunc::add.reduce
  part = x * 2;                                  // error: to fill a view, write
  ufunc::for_each(floats, [](float) {});         // error: give a count or a shape
}

// One more array than a call has room for, with its output.
template <std::size_t... Each>
auto sum_of_many(std::index_sequence<Each...>) {
  return ufunc::vectorize([](auto... n) { return (n + ...); }).lazy((static_cast<void>(Each), ints)...);
}

void too_many() {
  const auto many = sum_of_many(std::make_index_sequence<32>());
  of_int(many);                       // error: at most 32 arrays, its outputs included
  ufunc::add.reduce(many);            // error: at most 32 arrays, its output included
  (void)ufunc::compress(ints, many);  // error: at most 32 arrays, its result included
  ufunc::add.at(ints, ints, many);    // error: at most 32 arrays$
}
