#include <ufunc/ufunc.hpp>

UFUNC int since_first(int i) {
  static const int first = i;
  return i - first;  // error: the static 'first' takes its value from whichever call comes first
}

auto result = ufunc::vectorize<since_first>()(3);
