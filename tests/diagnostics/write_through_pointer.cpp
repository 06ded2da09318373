#include <ufunc/ufunc.hpp>

void run(float* table) {
  ufunc::vectorize([table] UFUNC(int i) {
    table[i] = 0;  // error: a write to the capture 'table'
  })(3);
}
