#include <ufunc/ufunc.hpp>

UFUNC int swapped(int i) {
  asm("bswap %0" : "+r"(i));  // error: inline assembly cannot run on the GPU
  // fix: write it in plain C++
  return i;
}

auto result = ufunc::vectorize<swapped>()(3);
