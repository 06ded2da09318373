#include <ufunc/ufunc.hpp>

UFUNC double third(double x) {
  return static_cast<double>(x / 3.1L);  // warning: long double has only the precision of double
}

auto result = ufunc::vectorize<third>()(3);
