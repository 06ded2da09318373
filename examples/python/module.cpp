// A Python module of ufuncs. `pip install .` in this folder builds it.
#include <ufunc/python.hpp>

#include <cmath>

UFUNC inline float black_scholes(float spot, float strike, float years) {
  const float spread = 0.3F * std::sqrt(years);
  const float d1 = (std::log(spot / strike) + 0.065F * years) / spread;
  return 0.5F * spot * std::erfc(-0.70710678F * d1) -
         0.5F * strike * std::exp(-0.02F * years) * std::erfc(-0.70710678F * (d1 - spread));
}

NB_MODULE(ufunc_example, module) {
  using ufunc::vectorize;
  using ufunc::python::def;
  def<float(float, float, float)>(
      module, "black_scholes", vectorize<black_scholes>(),
      "The price of a call option, from the spot price, the strike and the years left.");
  def<std::int64_t(std::int64_t, std::int64_t), float(float, float), double(double, double)>(module, "add",
                                                                                             ufunc::add);
  def<float(float, float)>(module, "arctan2",
                           vectorize([] UFUNC(float y, float x) { return std::atan2(y, x); }));
  def<float(float), double(double)>(module, "sqrt", vectorize([] UFUNC(auto x) {
                                      if (x < 0) throw std::domain_error("a negative number has no root");
                                      return std::sqrt(x);
                                    }));
  def<std::pair<float, float>(float, float)>(module, "polar", vectorize([] UFUNC(float y, float x) {
                                               return std::pair{std::hypot(x, y), std::atan2(y, x)};
                                             }));
}
