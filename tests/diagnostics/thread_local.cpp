#include <ufunc/ufunc.hpp>

thread_local int scale = 2;

UFUNC int scaled(int i) {
  return i * scale;  // error: the thread_local 'scale' cannot be used on the GPU
  // fix: capture its value
}

auto result = ufunc::vectorize<scaled>()(3);
