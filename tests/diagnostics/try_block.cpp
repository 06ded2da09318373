#include <ufunc/ufunc.hpp>

UFUNC int guarded(int i) {
  try {
    return std::array{1, 2}.at(i);  // warning: try and catch
    // fix: test for the condition instead
  } catch (...) {
    return 0;
  }
}

auto result = ufunc::vectorize<guarded>()(3);
