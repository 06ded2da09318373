// Mistakes with the headers for Eigen, DLPack and Python.
#include "given.hpp"

#include <ufunc/dlpack.hpp>
#include <ufunc/eigen.hpp>
#include <ufunc/python.hpp>

void arrays(const Eigen::ArrayXf& dense, ufunc::view<const float> read_only, ufunc::view<point> structs) {
  of_two(dense + dense, 1);     // error: this Eigen expression has no elements in memory
  ufunc::to_dlpack(read_only);  // error: cannot say that it is read-only
  ufunc::to_dlpack(structs);    // error: other libraries' arrays hold bool, integers
}

constexpr auto fill = ufunc::vectorize([](std::span<float> row, float x) { row[0] = x; });

void python(nanobind::module_& m) {
  using ufunc::python::def;
  def(m, "f", of_int);                                // error: list the signatures to export
  def<int(int)>(m, "f", of_int, ufunc::associative);  // error: only a docstring, core_dimensions
  def<void(float&)>(m, "f", halve);                   // error: a function for Python takes numbers
  def<void(std::span<float>, float)>(m, "f", fill);   // error: must be its last parameters
}
