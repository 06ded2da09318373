#include <ufunc/ufunc.hpp>

#include <cerrno>
#include <cmath>

double ripple(double x) {
  return ::j0(x);  // error: 'j0' is the C library's on the CPU and CUDA's on the GPU
  // fix: use a version that ufuncc can see
}

double scaled(double x) {
  return x * 1.1;  // error: a reproducible call cannot use fast_math
  // fix: drop ufunc::fast_math, or do not ask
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
  // fix: use a function of C99's <cmath>
}

[[gnu::target("avx2")]] double tuned(double x) { return std::sin(x); }
double calls_tuned(double x) {
  return tuned(x);  // error: a function with a `target` attribute
  // fix: remove the attribute; ufunc makes code
}

auto third(const wave& shape) {
  return ufunc::vectorize([&](double x) { return shape.at(x); }, ufunc::reproducible)(3);
}
auto fourth = ufunc::vectorize<old_gamma>(ufunc::reproducible)(3);
auto fifth = ufunc::vectorize<calls_tuned>(ufunc::reproducible)(3);

double third_of(double x) {
  const long double wide = x;               // warning: long double has only the precision
  return static_cast<double>(wide / 3.1L);  // error: long double has another precision on each machine
}

double checked_log(double x) {
  const double result = std::log(x);  // error: a function that reads errno must call the C library's 'log'
  // fix: test the result in place of errno
  return errno != 0 ? 0 : result;
}

float half_sine(float x) {
  return __builtin_elementwise_sin(_Float16(x));  // error: 'sin' is reproducible only for float and double
  // fix: convert its argument
}

auto sixth = ufunc::vectorize<third_of>(ufunc::reproducible)(3);
auto seventh = ufunc::vectorize<checked_log>(ufunc::reproducible)(3);
auto eighth = ufunc::vectorize<half_sine>(ufunc::reproducible)(3);
