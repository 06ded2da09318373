#include <ufunc/ufunc.hpp>

#include <cmath>

double ripple(double x) {
  return ::j0(x);  // error: 'j0' is the C library's on the CPU and CUDA's on the GPU
}

double scaled(double x) {
  return x * 1.1;  // error: a reproducible call cannot use fast_math
}

auto first = ufunc::vectorize<ripple>(ufunc::reproducible)(3);
auto second = ufunc::vectorize([](double x) { return x; },
                               ufunc::reproducible)(ufunc::vectorize<scaled>(ufunc::fast_math).lazy(3));

struct wave {
  virtual double at(double x) const;
};
double wave::at(double x) const {
  return ::j1(x);  // error: 'j1' is the C library's
}

double old_gamma(double x) {
  return ::gamma(x);  // error: 'gamma' is the C library's, whose bits differ
}

[[gnu::target("avx2")]] double tuned(double x) { return std::sin(x); }
double calls_tuned(double x) {
  return tuned(x);  // error: a function with a `target` attribute
}

auto third(const wave& shape) {
  return ufunc::vectorize([&](double x) { return shape.at(x); }, ufunc::reproducible)(3);
}
auto fourth = ufunc::vectorize<old_gamma>(ufunc::reproducible)(3);
auto fifth = ufunc::vectorize<calls_tuned>(ufunc::reproducible)(3);
