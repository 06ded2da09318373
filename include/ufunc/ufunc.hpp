// NumPy's ufuncs for plain C++: the whole core of the library.
#pragma once

#include <ufunc/detail/needs_cxx20.hpp>

// It comes first, because an error in it lists each file through which it was included.
#include <ufunc/detail/mistakes/messages.hpp>

#include <ufunc/array.hpp>
#include <ufunc/coordinates.hpp>
#include <ufunc/device_span.hpp>
#include <ufunc/error.hpp>
#include <ufunc/for_each.hpp>
#include <ufunc/function.hpp>
#include <ufunc/gpu.hpp>
#include <ufunc/makers.hpp>
#include <ufunc/options.hpp>
#include <ufunc/philox.hpp>
#include <ufunc/sorting.hpp>
#include <ufunc/take.hpp>
#include <ufunc/vectorize.hpp>
#include <ufunc/view.hpp>
