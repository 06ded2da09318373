set(sources elementwise.cpp layouts.cpp folds.cpp scatter.cpp captured_arrays.cpp floating_point.cpp conversions.cpp
            loops.cpp)
ufunc_add_test(calls SOURCES ${sources} sizes.cpp)
ufunc_add_test(applied SOURCES rows.cpp applied_shapes.cpp)
if(TARGET ufuncc)
  ufunc_add_test(reproducible SOURCES reproducible.cpp)
  ufunc_add_test(strict_floats SOURCES strict_floats.cpp)
  target_compile_options(test_strict_floats PRIVATE -frounding-math -ftrapping-math)
endif()
ufunc_add_test(calls_header_only HEADER_ONLY SOURCES ${sources})
ufunc_add_test(expressions SOURCES expressions.cpp take.cpp)
ufunc_add_test(notation HEADER_ONLY SOURCES notation.cpp)
# g++ notes that it once passed a struct with a complex member in another way.
target_compile_options(test_notation PRIVATE -Wno-psabi)
