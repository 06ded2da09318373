#include <ufunc/ufunc.hpp>

auto counter = ufunc::vectorize([n = 0](int i) mutable { return i + ++n; });  // refused: remove `mutable`
