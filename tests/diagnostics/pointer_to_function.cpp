#include <ufunc/ufunc.hpp>

int twice(int i);
auto doubled = ufunc::vectorize(twice);  // refused: write ufunc::vectorize<name>()
