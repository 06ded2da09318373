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
  double square = 0;
  ufunc::for_each(3, [&] UFUNC(std::size_t i) {
    square = values[i] * values[i];  // warning: all positions share 'square'
    // fix: declare a temporary or an inner loop's counter inside the body
    values[i] = square + 1;
  });
  // Any of the positions may win these two, and the program is right whichever does.
  bool has_negative = false;
  std::size_t negative = 0;
  ufunc::for_each(3, [&] UFUNC(std::size_t i) {
    if (values[i] >= 0) return;
    has_negative = true;
    negative = i;
  });
}
