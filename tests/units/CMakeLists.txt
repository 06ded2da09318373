if(TARGET ufunc_fmt)
  ufunc_add_test(units HEADER_ONLY SOURCES plans.cpp policy.cpp printing.cpp LIBRARIES ufunc_fmt)
  target_include_directories(test_units PRIVATE "${PROJECT_SOURCE_DIR}")
endif()
