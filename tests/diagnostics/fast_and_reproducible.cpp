#include <ufunc/ufunc.hpp>

// refused: fast_math gives other bits on each side
auto both = ufunc::vectorize([](float x) { return x; }, ufunc::fast_math, ufunc::reproducible);
