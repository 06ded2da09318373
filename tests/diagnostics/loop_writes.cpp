#include <ufunc/ufunc.hpp>

void run(double* raw, std::vector<std::vector<int>>& rows, std::vector<double>& values, double& sum) {
  ufunc::for_each(3, [raw] UFUNC(int i) {
    raw[i] = 1;  // error: for_each cannot tell which memory this writes
    // fix: capture the memory as a std::span
  });
  ufunc::for_each(3, [&rows] UFUNC(std::size_t i) {
    rows[i][0] = 1;  // error: for_each cannot tell which memory this writes
  });
  ufunc::for_each(3, [&] UFUNC(std::size_t i) {
    sum += values[i];  // warning: the positions that come here all update the same bytes of 'sum'
    // fix: update it through std::atomic_ref
  });
}
