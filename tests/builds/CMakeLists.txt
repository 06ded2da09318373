if(TARGET ufuncc)
  ufunc_add_check(builds_flags python3 tests/builds/flags.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_shared_process python3 tests/builds/shared_process.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_packages python3 tests/builds/packages.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_docs python3 tests/builds/docs.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_debugging python3 tests/builds/debugging.py "${PROJECT_BINARY_DIR}"
                  $<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_CUDA_INCLUDE_DIR}>)
endif()

option(UFUNC_TEST_SMALL_PARAMETERS "The toolkit is CUDA 12.0, so test its limit on a kernel's parameters" OFF)
if(UFUNC_TEST_SMALL_PARAMETERS)
  ufunc_add_test(small_parameters SOURCES small_parameters.cpp)
endif()
