#include <ufunc/ufunc.hpp>

auto run(const float* table) {
  return ufunc::vectorize([table] UFUNC(int i) {
    return table[i];  // error: the pointer in 'table' (const float *) cannot be followed
  })(3);
}
