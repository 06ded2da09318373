#include "given.hpp"

std::vector<std::vector<int>> rows;
std::vector<std::vector<float>> float_rows;
std::vector<std::string> words;

int operands() {
  of_int(ints, ints);                    // refused: number of operands is wrong | given 2, wanted 1
  of_two(floats);                        // refused: number of operands is wrong | given 1, wanted 2
  ufunc::add(ints, ints, ints);          // refused: ufunc::out(array) | given 3, wanted 2
  of_two(floats, pointer);               // refused: ufunc::view(pointer, {n}) | operand 2, given 'float *'
  of_int(ints.begin());                  // refused: a pointer or an iterator
  of_int(std::make_unique<int[]>(3));    // refused: a pointer or an iterator
  of_two(linked, 1);                     // refused: contiguous | operand 1, given 'std::list<float>'
  ufunc::add(std::deque<int>(3), 1);     // refused: use a std::vector
  of_int(rows);                          // refused: themselves containers
  first_in_row(float_rows);              // refused: keep all rows in one vector
  of_int(words);                         // refused: trivial to copy-construct and to destroy; use numbers
  of_int(0.5);                           // refused: use ufunc::cast<T> | given 'double', wanted 'int'
  of_int(points);                        // refused: does not convert | given 'point', wanted 'int'
  ufunc::multiply(points, 2);            // refused: cannot be called | given 'point' and 'int'
  ufunc::cast<int>(points);              // refused: cannot be called | given 'point'
  halve(constants);                      // refused: write to something constant
  halve(doubles);                        // refused: exactly T | given 'double', wanted 'float'
  halve(ufunc::iota(3));                 // refused: an array in memory is needed
  first_in_row(ints);                    // refused: exactly T
  of_two.outer(floats, points);          // refused: does not convert implicitly | operand 2
  ufunc::add(of_int.lazy(doubles), 1);   // refused: integers implicitly; use ufunc::cast<T>, | lazy operand 1
  of_int(of_two.lazy(1, 2, 3, 4));       // refused: number of operands | given 4, wanted 2
  of_two(1, first_in_row.lazy(floats));  // refused: lazy is not for
  of_int.lazy(ints, ufunc::out(ints));   // refused: lazy takes no options
  ufunc::to(ufunc::cpu, std::list{1});   // refused: use a std::vector
  const auto result = of_int(floats);    // refused: floating-point | operand 1, given 'float'
  return result.item(0) + result.to_vector()[1];
}
