#include <ufunc/ufunc.hpp>

double elsewhere(double x);

UFUNC double near(double x) {
  return 1 + elsewhere(x);  // error: 'elsewhere' has no definition in this file
  // fix: build the file that defines it with 'ufuncc --export'
}

auto result = ufunc::vectorize<near>()(3);
