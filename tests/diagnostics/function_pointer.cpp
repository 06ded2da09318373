#include <ufunc/ufunc.hpp>

auto run(int (*callback)(int)) {
  return ufunc::vectorize([callback] UFUNC(int i) {
    return callback(i);  // error: no function that this call through a pointer may reach
    // fix: take the callee's address, or make an object of its class
  })(3);
}
