#include "given.hpp"

using ufunc::vectorize;

struct overloaded {
  int operator()(int n) const { return n; }
  int operator()(point p) const { return static_cast<int>(p.x); }
  int member(int n) const { return n; }
};

constexpr auto name_of = vectorize([](int n) { return std::to_string(n); });
constexpr auto nothing = vectorize([](int) {});
constexpr auto add_to = vectorize([](int a, int& b) { return a + b; });
constexpr auto count = vectorize([](long total, float x) { return total + (x > 0 ? 1 : 0); });

void functions() {
  ufunc::for_each(3, same_int);                                  // refused: give for_each a lambda
  ufunc::for_each(1, 4, [](int) {});                             // refused: starts from 0
  ufunc::for_each({3, 4}, [](int) {});                           // refused: for each of up to 16 extents
  vectorize(same_int)(ints);                                     // refused: compiler; write ufunc::vectorize
  vectorize<&overloaded::member>();                              // refused: member function from a lambda
  vectorize<same_int>(ints);                                     // refused: ufunc::vectorize<f>()(a)
  vectorize<sum_of>(ufunc::fast_math, ufunc::reproducible);      // refused: other bits on each side
  vectorize([n = 0](int i) mutable { return i + ++n; });         // refused: remove `mutable`
  vectorize([n = 0](auto i) mutable { return i + ++n; })(ints);  // refused: remove `mutable`
  vectorize(overloaded{})(ints, ints);                           // refused: cannot be called on such
  vectorize(overloaded{})(linked);                               // refused: use a std::vector
  name_of(ints);                                                 // refused: trivial to copy | result
  of_int(nothing.lazy(ints));                                    // refused: returns nothing
  add_to.at(ints, {0}, ints);                                    // refused: can only read its values
  count.reduce(floats);                                          // refused: f.reduce(to_r.lazy(a))
}
