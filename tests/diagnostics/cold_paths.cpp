#include <ufunc/ufunc.hpp>

int failures = 0;

UFUNC int checked(int n) {
  if (n == -1) std::fputs("negative", stderr);  // warning: input or output
  if (n == -2) ++failures;                      // note: 'failures' cannot run on the GPU, so the CPU finishes
  return n;
}

auto result = ufunc::vectorize<checked>()(3);
