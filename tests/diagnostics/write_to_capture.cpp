#include <ufunc/ufunc.hpp>

void run(int& total) {
  ufunc::vectorize([&total] UFUNC(int i) {
    total += i;  // error: a write to the capture 'total'
  })(3);
}
