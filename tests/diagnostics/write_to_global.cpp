#include <ufunc/ufunc.hpp>

int calls = 0;

UFUNC int counted(int i) {
  ++calls;  // error: a write to the global 'calls' cannot run on the GPU
  // fix: return the value, or take a T& parameter
  return i;
}

auto result = ufunc::vectorize<counted>()(3);
