#include <ufunc/ufunc.hpp>

int failures = 0;

UFUNC int checked(int n) {
  if (n == -1) std::fputs("negative", stderr);  // warning: input or output
  if (n == -2) ++failures;                      // note: a write to the global 'failures'
  return n;
}

auto result = ufunc::vectorize<checked>()(3);
