// Functions whose behaviour no ufunc of NumPy's shows.
#include <ufunc/python.hpp>

#include <cmath>
#include <complex>

namespace {

using i32 = std::int32_t;
using i64 = std::int64_t;
using c128 = std::complex<double>;
using row = std::span<const double>;

// Writes the digits of b after those of a, so it is associative and does not commute.
struct append {
  UFUNC i64 operator()(i64 a, i64 b) const {
    for (i64 rest = b; rest > 0; rest /= base) a *= base;
    return a + b;
  }
  i64 base = 10;
};

UFUNC void running_mean(row values, std::span<double> means) {
  double sum = 0;
  for (std::size_t k = 0; k < values.size(); ++k) means[k] = (sum += values[k]) / static_cast<double>(k + 1);
}

UFUNC double polynomial(row coefficients, row point) {
  double value = 0;
  for (const double next : coefficients) value = value * point[0] + next;
  return value;
}

}  // namespace

NB_MODULE(behaviours, module) {
  using ufunc::vectorize;
  using ufunc::python::def;
  // These have the names of functions that pandas and Dask know, and other meanings.
  def<double(double, double)>(module, "power",
                              vectorize([] UFUNC(double a, double b) { return 10 * a + b; }));
  def<std::pair<double, double>(double)>(module, "modf",
                                         vectorize([] UFUNC(double x) { return std::pair{2 * x, 3 * x}; }));

  def<i64(i64, i64)>(module, "append", vectorize(append{}, ufunc::associative, ufunc::frozen),
                     "Joins digits.", ufunc::python::identity(0));
  def<i64(i64, i64)>(module, "append_in_order", vectorize(append{}));
  def<double(double, double)>(module, "maximum", ufunc::maximum);
  def<i64(i64, i32)>(module, "quotient", vectorize([] UFUNC(i64 a, i32 b) { return a / b; }));
  def<i64(i32)>(module, "billions", vectorize([] UFUNC(i32 a) { return a * i64{1'000'000'000}; }));
  def<double(float)>(module, "widen", vectorize([] UFUNC(float x) { return double{x}; }));
  def<float(float), c128(c128)>(module, "twice", vectorize([] UFUNC(auto x) { return x + x; }));
  def<double(double)>(module, "inverse_or_zero",
                      vectorize([] UFUNC(double x) { return x != 0 ? 1 / x : 0; }));
  def<double(double, double)>(module, "slow", vectorize([] UFUNC(double x, double steps) {
                                for (double k = 0; k < steps; ++k) x = std::sin(x) + 1;
                                return x;
                              }));
  def<void(row, std::span<double>)>(module, "running_mean", vectorize<running_mean>());
  def<double(row, std::span<const double, 1>)>(module, "polynomial", vectorize<polynomial>(),
                                               ufunc::python::core_dimensions{"(degree), (1) -> ()"});
}
