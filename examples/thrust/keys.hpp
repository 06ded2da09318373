// A library's header: it says nothing of the function, and nvcc can read it.
#pragma once

#include <ufunc/function.hpp>

// The Z-order of a point in the unit square.
ufunc::function<std::uint32_t(float, float)> morton_key();
