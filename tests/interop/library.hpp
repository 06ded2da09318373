// What a library of ufuncs would publish.
#pragma once

#include <ufunc/function.hpp>

struct library {
  ufunc::function<int(int, int)> add;
  ufunc::function<std::pair<float, int>(float, const std::array<float, 2>&, int&)> mixed;
};

library load_library(float scale);
