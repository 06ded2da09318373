if(TARGET ufuncc)
  ufunc_add_check(builds_flags python3 tests/builds/flags.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_shared_process python3 tests/builds/shared_process.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_packages python3 tests/builds/packages.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_docs python3 tests/builds/docs.py "${PROJECT_BINARY_DIR}")
  ufunc_add_check(builds_debugging python3 tests/builds/debugging.py "${PROJECT_BINARY_DIR}"
                  $<$<TARGET_EXISTS:ufunc_cuda_headers>:${UFUNC_CUDA_INCLUDE_DIR}>)
endif()
