#include <ufunc/ufunc.hpp>

double upstream_flux(double x);

UFUNC double noisy(double x) {
  x += upstream_flux(x);  // error: 'upstream_flux' has no definition in this file
  return x + drand48();   // error: 'drand48' has state on the host
  // fix: make a ufunc::philox(seed, element)
}

auto result = ufunc::vectorize<noisy>()(3);
