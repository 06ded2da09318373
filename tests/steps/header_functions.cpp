// Between them, these sites reach every function in tool/ir/header_functions.hpp.
#include <ufunc/ufunc.hpp>

auto converts(const std::vector<int>& x) {
  return ufunc::vectorize([] UFUNC(double value) { return value / 2; })(x);
}

void updates(std::vector<float>& x) {
  ufunc::vectorize([] UFUNC(float& value) { value += 1; })(x);
}

auto reads_array(const ufunc::array<float>& table, const std::vector<int>& indices) {
  return ufunc::vectorize([&] UFUNC(int i) { return table.data()[i]; })(indices);
}
