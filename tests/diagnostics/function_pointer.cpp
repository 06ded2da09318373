#include <ufunc/ufunc.hpp>

auto run(int (*callback)(int)) {
  return ufunc::vectorize([callback] UFUNC(int i) {
    return callback(i);  // error: the function pointer in 'callback'
  })(3);
}
