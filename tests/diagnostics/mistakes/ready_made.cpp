// Sites whose functions are in ufunc's headers, or in the standard library's.
#include <ufunc/ufunc.hpp>

#include <functional>

void calls(const std::vector<float>& x) {
  ufunc::add(x, x);                                                 // remark: add
  ufunc::maximum.reduce(x);                                         // remark: maximum.reduce
  static_cast<void>(ufunc::flatnonzero(x));                         // remark: compress
  ufunc::arange<float>(3);                                          // remark: copy
  ufunc::vectorize(std::negate<float>())(x);                        // remark: function
  const ufunc::function<double(float)> held = ufunc::cast<double>;  // remark: cast
}
