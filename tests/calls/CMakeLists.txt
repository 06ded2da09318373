set(sources elementwise.cpp layouts.cpp folds.cpp scatter.cpp captured_arrays.cpp floating_point.cpp conversions.cpp)
ufunc_add_test(calls SOURCES ${sources} sizes.cpp)
ufunc_add_test(applied SOURCES rows.cpp applied_shapes.cpp)
ufunc_add_test(calls_header_only HEADER_ONLY SOURCES ${sources})
