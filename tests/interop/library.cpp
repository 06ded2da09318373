// See library.hpp.
#include "library.hpp"

library load_library(float scale) {
  return {ufunc::add, ufunc::vectorize([scale] UFUNC(float x, const std::array<float, 2>& line, int& calls) {
            return std::pair{scale * (line[0] * x + line[1]), ++calls};
          })};
}
