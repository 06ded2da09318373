#include <ufunc/ufunc.hpp>

auto count = ufunc::vectorize([](long total, float x) { return total + (x > 0 ? 1 : 0); });
auto result = count.reduce(std::vector{0.5F});  // refused: f.reduce(to_r.lazy(a))
