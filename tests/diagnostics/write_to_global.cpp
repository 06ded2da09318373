#include <ufunc/ufunc.hpp>

int calls = 0;

UFUNC int counted(int i) {
  ++calls;  // error: a write to the global 'calls'
  return i;
}

auto result = ufunc::vectorize<counted>()(3);
