#include <ufunc/ufunc.hpp>

UFUNC int swapped(int i) {
  asm("bswap %0" : "+r"(i));  // error: inline assembly
  return i;
}

auto result = ufunc::vectorize<swapped>()(3);
