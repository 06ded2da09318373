// The functions' true values, from MPFR, and a result's distance from them.
#pragma once

#include "functions.hpp"

#include <string>

namespace ufunc::test {

// It has 64 bits, of which the last is set if any more follow, so that it rounds as the exact value does.
template <class T>
long double true_value(function_id id, std::array<T, 3> given);

// In ULP of the true value. It is infinite for a wrong special value or a zero of the wrong sign, and is 0
// for a correctly rounded result of a function whose bound is 0. Below -2, where lgamma has its zeros, its
// unit is never less than an ULP of 1.
template <class T>
double error_of(function_id id, T x, T result, long double truth);

// The largest error that was shown to it.
struct worst_case {
  double error = 0;
  std::string call;

  template <class T>
  void consider(function_id id, std::array<T, 3> given, T result, long double truth);
};

}  // namespace ufunc::test
