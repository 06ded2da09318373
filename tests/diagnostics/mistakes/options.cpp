#include "given.hpp"

using ufunc::add, ufunc::axis, ufunc::initial, ufunc::on, ufunc::out, ufunc::where;

std::vector<bool> bits;
ufunc::function<float(float, float)> erased = of_two;

void options() {
  of_int(ints, ufunc::gpu);                      // refused: write ufunc::on(place)
  of_int(ints, ufunc::fast_math);                // refused: give it to vectorize
  of_two(floats, out(floats), floats);           // refused: operands come first
  of_int(ints, on(ufunc::cpu), on(ufunc::gpu));  // refused: given twice
  of_int(ints, axis(0));                         // refused: are for folds
  of_int(ints, where(floats));                   // refused: a where mask is of bool | given 'float'
  of_int(ints, where(pointer));                  // refused: has no length | mask
  of_int(ints, out(ints, ints));                 // refused: number of outputs | given 2, wanted 1
  halve(floats, out(floats));                    // refused: number of outputs | given 1, wanted 0
  of_int(ints, out(constants));                  // refused: something constant | output 1
  of_int(ints, out(pointer));                    // refused: has no length | output 1
  of_int(ints, out(linked));                     // refused: use a std::vector
  of_int(ints, out(bits));                       // refused: an array in memory is needed
  of_two(floats, 1, out(ints));                  // refused: floating-point | output 1
}

void methods() {
  add.reduce(ints, 0);                          // refused: write ufunc::axis(k)
  add.reduce(ints, initial(0.5));               // refused: floating-point | initial value
  add.reduce(pointer);                          // refused: has no length
  add.reduce(points);                           // refused: cannot be called
  of_int.reduce(ints);                          // refused: f.reduce(to_r.lazy(a))
  add.accumulate(ints, ufunc::keepdims);        // refused: does not apply
  add.reduce_segments(ints, floats);            // refused: offsets are an array of integers
  ufunc::argmin(ints, initial(0));              // refused: does not apply
  (void)ufunc::sort(points);                    // refused: only numbers can be sorted
  (void)ufunc::compress(points, ints);          // refused: the mask comes first
  (void)ufunc::argsort(ints, ufunc::in_order);  // refused: this option does not apply
  ufunc::argmax(linked);                        // refused: use a std::vector
  add.at(constants, ints, 1);                   // refused: something constant
  add.at(ints, doubles, 1);                     // refused: indices are integers
  add.at(ints, {0}, 0.5);                       // refused: floating-point | result
  add.at(ints, {0});                            // refused: number of operands | given 1, wanted 2
  add.at(ints, {0}, 1, where(bits));            // refused: does not apply
  ufunc::take(ints, bits);                      // refused: use ufunc::compress
}

void erased_calls() {
  erased(1, 2, 3);                                     // refused: number of operands | given 3, wanted 2
  erased(floats, points);                              // refused: does not convert | operand 2
  erased(1, 2, out(floats, floats, floats));           // refused: number of outputs | given 3, wanted 1
  erased(1, 2, where(doubles));                        // refused: a where mask is of bool
  ufunc::function<void(int&)>()(std::as_const(ints));  // refused: something constant
  ufunc::function<void(float&)>()(doubles);            // refused: exactly T
  erased.at(doubles, {0}, 1);                          // refused: an array of exactly R
  ufunc::function<int(int)>().reduce(ints);            // refused: R(R, R)
  erased = of_int;                                     // refused: make the two signatures agree
}
