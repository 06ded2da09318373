#include <ufunc/ufunc.hpp>

UFUNC double third(double x) {
  return static_cast<double>(x / 3.1L);  // warning: long double has only the precision and the range
  // fix: use double, so that both sides agree
}

auto result = ufunc::vectorize<third>()(3);
