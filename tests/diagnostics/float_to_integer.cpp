#include <ufunc/ufunc.hpp>

auto result = ufunc::vectorize([](int i) { return i; })(std::vector{0.5});  // refused: use ufunc::cast<T>
