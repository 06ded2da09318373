#include <ufunc/ufunc.hpp>

#include <iostream>

UFUNC void show(int n) {
  std::cout << n;  // error: input or output
}

void run() { ufunc::vectorize<show>()(3); }
