#include <ufunc/ufunc.hpp>

#include <iostream>

UFUNC void show(int n) {
  std::cout << n;  // error: input or output ('std::ostream::operator<<') cannot run on the GPU
  // fix: use printf for debugging
}

void run() { ufunc::vectorize<show>()(3); }
