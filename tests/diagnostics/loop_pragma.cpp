#include <ufunc/ufunc.hpp>

void run(std::vector<double>& sums) {
  ufunc::for_each(9, [&] UFUNC(std::size_t i) {
#pragma omp atomic  // error: this pragma is ignored without -fopenmp
    sums[i % 2] += 1;
  });
}
